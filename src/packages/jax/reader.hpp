#pragma once

#include "model/gpu_package.hpp"

namespace gpuready::packages::jax {

// Reads an installed JAX from its files.
std::shared_ptr<const PackageHook> reader();

}  // namespace gpuready::packages::jax
