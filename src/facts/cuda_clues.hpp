// Turns what a package's files say of its CUDA into a Build, alike for an installed copy and for
// the facts.
#pragma once

#include "facts/releases.hpp"

namespace gpuready::facts {

class CudaDescriber : public PackageHook {
 public:
  // Goes by the names of the libraries alone, since only a package knows its own #defines.
  virtual void describe(Build& build, const CudaClues& clues, const Behaviour& behaviour) const;
};

// As the build's package has it.
void describe_cuda(Build& build, const CudaClues& clues, const Behaviour& behaviour);

// Adds the #define lines of a C header.
void read_defines(std::string_view header, CudaClues& clues);

// From the number in the name of its runtime. Windows leaves the dot out: 110 is 11.0.
Version cuda_of_soname_number(const std::string& number, Platform platform);

}  // namespace gpuready::facts
