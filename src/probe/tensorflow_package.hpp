// An installed TensorFlow, read from its files.
#pragma once

#include <array>

#include "facts/facts.hpp"
#include "probe/installation.hpp"
#include "probe/python.hpp"

namespace gpuready::probe {

inline constexpr const char* kBuildInfo = "python/platform/build_info.py";

// Below its include folder.
inline constexpr std::array kCudaHeaders{
    "external/local_config_cuda/cuda/cuda/cuda_config.h",
    "third_party/gpus/cuda/cuda_config.h",
    "third_party/gpus/cudnn/include/cudnn_version.h",
    "external/local_config_cuda/cuda/cuda/include/cudnn_version.h",
    "external/cuda_cudnn/include/cudnn_version.h",
    "external/local_config_tensorrt/tensorrt/include/tensorrt_config.h",
    "third_party/tensorrt/tensorrt_config.h"};

// Fills in the build, without its kernels. The framework's path is set.
void read_tensorflow(const Installation& installation, const facts::Facts& facts,
                     Environment& environment);

// Fills in what Python itself would miss or find damaged, once the build is read.
void read_tensorflow_imports(const Installation& installation, const facts::Facts& facts,
                             Environment& environment);

// The extension modules through which `import tensorflow` loads its libraries, in order.
// The last is always there in a whole installation.
Strings entry_modules(const std::string& framework_path);

bool is_framework_binary(std::string_view name);

}  // namespace gpuready::probe
