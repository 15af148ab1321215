#pragma once

#include "model/gpu_package.hpp"

namespace gpuready::packages {

std::shared_ptr<const PackageHook> torch_rules();

}  // namespace gpuready::packages
