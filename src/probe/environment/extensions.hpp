// CUDA code in an environment's other packages.
#pragma once

#include "probe/environment/installation.hpp"

namespace gpuready::probe {

// Every binary with kernels on the import path or in an editable install, apart from the
// profiled packages' and NVIDIA's libraries. Nothing is loaded or run.
std::vector<Extension> find_extensions(const Installation& installation);

}  // namespace gpuready::probe
