#pragma once

#include "model/gpu_package.hpp"

namespace gpuready::packages {

std::shared_ptr<const PackageHook> jax_rules();

}  // namespace gpuready::packages
