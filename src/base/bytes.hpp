// Little-endian fields of untrusted bytes.
#pragma once

#include <cstdint>
#include <string_view>

namespace gpuready {

// A field that lies past the end reads as zero. Parsers check a record's length once, and
// cannot read out of bounds if they forget.
template <typename T>
T field(std::string_view bytes, uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) {
    return 0;
  }
  uint64_t value = 0;
#pragma GCC unroll 8  // which makes it one load
  for (size_t i = 0; i < sizeof(T); ++i) {
    value |= uint64_t{static_cast<unsigned char>(bytes[offset + i])} << (8 * i);
  }
  return static_cast<T>(value);
}

// The text from `offset` up to a zero byte or the end.
inline std::string_view c_string(std::string_view bytes, uint64_t offset) {
  if (offset >= bytes.size()) {
    return {};
  }
  bytes.remove_prefix(offset);
  return bytes.substr(0, bytes.find('\0'));
}

// Whether [offset, offset + length) lies within `size`, without overflow.
inline bool fits(uint64_t offset, uint64_t length, uint64_t size) {
  return offset <= size && length <= size - offset;
}

}  // namespace gpuready
