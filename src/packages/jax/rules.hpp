#pragma once

#include "model/gpu_package.hpp"

namespace gpuready::packages::jax {

std::shared_ptr<const PackageHook> own_rules();

}  // namespace gpuready::packages::jax
