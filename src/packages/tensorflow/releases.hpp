#pragma once

#include "facts/cuda_clues.hpp"

namespace gpuready::packages {

// TensorFlow opens most libraries by names that it makes from the numbers in its headers.
class TensorFlowCudaDescriber final : public facts::CudaDescriber {
 public:
  void describe(Build& build, const facts::CudaClues& clues,
                const facts::Behaviour& behaviour) const override;
};

}  // namespace gpuready::packages
