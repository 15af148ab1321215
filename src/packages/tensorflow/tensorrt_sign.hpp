// Before 2.4, no header of TensorFlow's says whether it was built with TensorRT.
#pragma once

#include "base/stream.hpp"
#include "facts/facts.hpp"

namespace gpuready::packages::tensorflow {

// Whether this release's headers are of that kind, and it could have been built with TensorRT.
bool may_hide_tensorrt(const Build& build, const facts::CudaClues& clues,
                       const facts::Facts& facts);

// Whether a file of the package is a library that would then use it.
bool may_call_tensorrt(const std::string& path);
Result<bool> calls_tensorrt(Stream& library);

// Gives the build the TensorRT of its release's recipe.
void assume_tensorrt(Build& build, const facts::Facts& facts);

}  // namespace gpuready::packages::tensorflow
