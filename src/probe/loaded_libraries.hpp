// Follows a framework through the loader, from `import` to its first use of cuDNN.
#pragma once

#include "facts/facts.hpp"
#include "loader/link_map.hpp"
#include "probe/kernel_reading.hpp"
#include "probe/python.hpp"

namespace gpuready::probe {

// Fills in `environment.libraries`, without their kernels: NVIDIA's, and any other that cannot
// be loaded. Returns the framework's own binaries. It starts `kernels` on what it finds.
Strings trace_libraries(const PythonReport& report, const loader::SystemPaths& system,
                        const facts::Facts& facts, KernelReading& kernels,
                        Environment& environment);

}  // namespace gpuready::probe
