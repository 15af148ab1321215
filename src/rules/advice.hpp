// Wording and evidence that several rules share.
#pragma once

#include "rules/remedies.hpp"

namespace gpuready::rules {

// "GeForce RTX 3090 (compute 8.6)"
std::string gpu_title(const Gpu& gpu);
// "driver 535.183 (CUDA 12.2)"
std::string driver_title(const Driver& driver);
// "/usr/lib/libcudnn.so.9 (9.1.0), found through ld.so.cache"
std::string library_origin(const Library& library);

// Whether the GPU is too old or too new for them.
Cause cause_of_no_code(const Kernels& kernels, const Gpu& gpu);

// The environment's own copy of a library, when the loader picked one from elsewhere.
const LibraryCopy* hidden_copy(const Stack& stack, const Library& library);
const LibraryCopy* own_copy(const Stack& stack, const Library& library);
// Adds where the library came from. If it hides the environment's own copy, that is the cause.
Finding about_library(const Stack& stack, const Library& library, Finding finding);

}  // namespace gpuready::rules
