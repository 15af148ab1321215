// The PTX text inside a framework's binary.
#pragma once

#include "binary/fatbin.hpp"

namespace gpuready::binary {

// The fatbins that `read_kernels` counts for a framework.
Result<> list_fatbins(RandomAccess& file, const FatbinVisitor& visit);

// Those of them that the CUDA runtime does not know of: generated kernels, which their package
// loads itself.
Result<> list_generated_fatbins(RandomAccess& file, const FatbinVisitor& visit);

// With its header, from the position at which it was listed.
Result<std::string> read_fatbin(RandomAccess& file, uint64_t position);

// `fatbin` is its position, and `image` the index of a PTX image among those listed for it.
Result<std::string> read_ptx(RandomAccess& file, uint64_t fatbin, size_t image);

}  // namespace gpuready::binary
