// Fatbins: the containers in which a binary holds each kernel, once for each target.
#pragma once

#include <cstdint>
#include <functional>

#include "base/stream.hpp"
#include "model/kernels.hpp"

namespace gpuready::binary {

inline constexpr std::string_view kFatbinMagic{"\x50\xed\x55\xba\x01\x00\x10\x00", 8};

// An entry's header can name another target than its PTX does. The text is what the driver
// goes by, and costs a decompression.
enum class PtxSource : uint8_t { text, header };

inline constexpr size_t kMostImagesInAll = 1'000'000;

using FatbinVisitor = std::function<void(uint64_t position, Kernels::Images images)>;

// Finds every fatbin that starts at a multiple of 8 in the rest of the input, `length` bytes.
// What only looks like the start of one is passed over, as is one that starts at `until` or later.
Result<> scan_fatbins(Cursor& input, uint64_t length, PtxSource ptx, const FatbinVisitor& visit,
                      uint64_t until = UINT64_MAX);

}  // namespace gpuready::binary
