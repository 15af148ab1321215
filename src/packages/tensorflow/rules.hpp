#pragma once

#include "model/gpu_package.hpp"

namespace gpuready::packages {

std::shared_ptr<const PackageHook> tensorflow_rules();

}  // namespace gpuready::packages
