#include "probe/host/device_list.hpp"

#include "base/regex.hpp"
#include "probe/host/system.hpp"

namespace gpuready::probe {
namespace {

// Windows' 27.21.14.5681 is NVIDIA's 456.81, and 32.0.15.180 is 501.80.
Version nvidias_number(const Version& windows) {
  if (windows.size() != 4) {
    return {};
  }
  const int digits = windows.part(2) % 10 * 10000 + windows.part(3);
  return Version(fmt::format("{}.{:02}", digits / 100, digits % 100));
}

}  // namespace

DeviceList read_device_list(const std::vector<os::PciDevice>& devices, const facts::Facts& facts) {
  DeviceList list;
  for (const os::PciDevice& device : devices) {
    const std::string ids = lower(join(device.ids, " "));
    const std::string id = capture(ids, "ven_10de&dev_([0-9a-f]{4})");
    if (id.empty() || !contains(ids, "cc_03")) {  // a card's audio and USB are devices too
      continue;
    }
    Gpu& gpu = list.gpus.emplace_back(gpu_with_id(id, facts));
    gpu.bus_id = device.address;
    gpu.device_problem = device.problem;
    gpu.kernel_driver = device.service;
    if (lower(device.service) == "nvlddmkm") {
      gpu.kernel_driver = "nvidia";
      list.driver = nvidias_number(Version(device.driver_version));
    }
  }
  return list;
}

}  // namespace gpuready::probe
