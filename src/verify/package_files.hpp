// The Python in data/packages/<name>/. It always comes from the program itself: a folder of facts
// changes what gpuready believes, and never what it runs.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/gpu_package.hpp"

namespace gpuready::verify {

inline constexpr const char* kWorkload = "workload.py";
inline constexpr const char* kGpuMemory = "gpu_memory.py";

// Its path below data/.
std::string path_of(const GpuPackage& package, const char* file);
std::optional<std::string_view> package_file(const GpuPackage& package, const char* file);

}  // namespace gpuready::verify
