// NVIDIA's cards in Windows' list of devices.
#pragma once

#include "facts/facts.hpp"
#include "os/inventory.hpp"

namespace gpuready::probe {

struct DeviceList {
  std::vector<Gpu> gpus;
  Version driver;  // as NVIDIA counts
};

DeviceList read_device_list(const std::vector<os::PciDevice>& devices, const facts::Facts& facts);

}  // namespace gpuready::probe
