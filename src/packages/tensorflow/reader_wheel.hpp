#pragma once

#include <array>

#include "facts/facts.hpp"

namespace gpuready::packages::tensorflow {

// Below its include folder.
inline constexpr std::array kCudaHeaders{
    "external/local_config_cuda/cuda/cuda/cuda_config.h",
    "third_party/gpus/cuda/cuda_config.h",
    "third_party/gpus/cudnn/include/cudnn_version.h",
    "external/local_config_cuda/cuda/cuda/include/cudnn_version.h",
    "external/cuda_cudnn/include/cudnn_version.h",
    "external/local_config_tensorrt/tensorrt/include/tensorrt_config.h",
    "third_party/tensorrt/tensorrt_config.h"};

// As those in the facts were.
Result<facts::Release> measure_wheel(const std::string& path, const GpuPackage& package,
                                     const facts::Facts& facts);

}  // namespace gpuready::packages::tensorflow
