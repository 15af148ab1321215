#pragma once

#include "model/gpu_package.hpp"

namespace gpuready::packages::tensorflow {

// Reads an installed TensorFlow, or a wheel of it, from its files.
std::shared_ptr<const PackageHook> reader();

}  // namespace gpuready::packages::tensorflow
