// What /proc, /sys, /etc and /dev say.
#pragma once

#include "facts/facts.hpp"
#include "model/machine.hpp"
#include "root/target.hpp"

namespace gpuready::probe {

Host probe_host(const root::Target& target);

// NVIDIA's graphics and compute devices, whether or not a driver runs them.
std::vector<Gpu> probe_pci_gpus(const root::Root& root, const facts::Facts& facts);

// Fills in the kernel's side of the driver.
void probe_kernel_module(const root::Root& root, const Host& host, Driver& driver);

// A card that no driver has described. `device` is its four hexadecimal digits.
Gpu gpu_with_id(const std::string& device, const facts::Facts& facts);

}  // namespace gpuready::probe
