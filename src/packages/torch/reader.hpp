#pragma once

#include "model/gpu_package.hpp"

namespace gpuready::packages::torch {

// Reads an installed PyTorch from its files.
std::shared_ptr<const PackageHook> reader();

}  // namespace gpuready::packages::torch
