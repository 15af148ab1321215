// Follows TensorFlow through the loader, from `import` to its first use of cuDNN.
#pragma once

#include "probe/environment/package_reader.hpp"

namespace gpuready::packages::tensorflow {

inline constexpr const char* kBuildInfo = "python/platform/build_info.py";

// As `probe::PackageReader::trace` and `trace_dlls`.
Strings trace_libraries(const probe::Installation& installation, const Build& build,
                        probe::KernelReading& kernels, Environment& environment);
Strings trace_windows_libraries(const probe::Installation& installation, const Build& build,
                                Environment& environment);

}  // namespace gpuready::packages::tensorflow
