#include "base/encoding.hpp"

#include <algorithm>
#include <array>

#include "base/bytes.hpp"

namespace gpuready {
namespace {

bool starts_pair(uint32_t unit) {
  return unit >> 10U == 0x36;
}
bool ends_pair(uint32_t unit) {
  return unit >> 10U == 0x37;
}

}  // namespace

void append_utf8(std::string& text, uint32_t code) {
  constexpr std::array kLimits{0x80U, 0x800U, 0x10000U};
  constexpr std::array kLeads{0U, 0xc0U, 0xe0U, 0xf0U};
  auto more = static_cast<size_t>(std::ranges::upper_bound(kLimits, code) - kLimits.begin());
  text += static_cast<char>(kLeads.at(more) | code >> (6 * more));
  while (more-- > 0) {
    text += static_cast<char>(0x80U | (code >> (6 * more) & 0x3fU));
  }
}

std::string from_utf16(std::string_view bytes) {
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t code = field<uint16_t>(bytes, at);
    if (const uint32_t low = field<uint16_t>(bytes, at + 2); starts_pair(code) && ends_pair(low)) {
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (low & 0x3ffU);
      at += 2;
    }
    append_utf8(text, code);
  }
  return text;
}

std::string_view TextDecoder::feed(std::string_view bytes) {
  if (encoding_ == Encoding::not_seen) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
      encoding_ = bytes.front() == '\xff' ? Encoding::little_endian : Encoding::big_endian;
      bytes.remove_prefix(2);
    } else {
      encoding_ = Encoding::utf8;
      bytes.remove_prefix(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0);
    }
  }
  if (encoding_ == Encoding::utf8) {
    return bytes;
  }
  const size_t swapped = unfinished_.size() / 2 * 2;
  unfinished_ += bytes;
  size_t whole = unfinished_.size() / 2 * 2;
  for (size_t at = swapped; encoding_ == Encoding::big_endian && at < whole; at += 2) {
    std::swap(unfinished_[at], unfinished_[at + 1]);
  }
  if (whole > 0 && starts_pair(field<uint16_t>(unfinished_, whole - 2))) {
    whole -= 2;
  }
  text_ = from_utf16(std::string_view(unfinished_).substr(0, whole));
  unfinished_.erase(0, whole);
  return text_;
}

}  // namespace gpuready
