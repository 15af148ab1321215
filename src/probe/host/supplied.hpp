#pragma once

#include <chrono>

#include "facts/facts.hpp"

namespace gpuready::probe {

// The user's own cuda, cudnn, tensorrt or nccl: a folder, which is read, or a file of NVIDIA's
// that the facts know by its name.
Result<facts::Package> read_supplied(const std::string& part, const std::string& path,
                                     const facts::Facts& facts, std::chrono::milliseconds limit);

}  // namespace gpuready::probe
