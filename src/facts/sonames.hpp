// The names of NVIDIA's shared libraries, on Linux and on Windows.
#pragma once

#include <string>
#include <string_view>

#include "model/platform.hpp"

namespace gpuready::facts {

// "cudnn" for libcudnn_ops.so.9 and cudnn64_8.dll, "driver" for libcuda.so.1, and "" for what is
// not NVIDIA's.
std::string component_of(std::string_view soname);

// "libcudnn_ops_infer", for libcudnn_ops_infer.so.8 and for cudnn_ops_infer64_8.dll.
std::string stem_of(std::string_view soname);
// "8", for both of those.
std::string soname_number(std::string_view soname);
bool is_dll(std::string_view name);
std::string soname_of(std::string_view stem, std::string_view number, Platform platform);

}  // namespace gpuready::facts
