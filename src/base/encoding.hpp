// Other encodings, as UTF-8. iconv would need glibc's converter modules, which small containers
// lack.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gpuready {

void append_utf8(std::string& text, uint32_t code);
// From little-endian bytes with no mark, as Windows' own calls and programs hold text.
std::string from_utf16(std::string_view bytes);

// Reads a text file by its byte order mark, and as UTF-8 if it has none. Windows PowerShell's `>`
// writes UTF-16.
class TextDecoder {
 public:
  // The first piece must hold all of the mark. The result is valid until the next call, and as
  // long as `bytes` is.
  std::string_view feed(std::string_view bytes);

 private:
  enum class Encoding : uint8_t { not_seen, utf8, little_endian, big_endian };

  Encoding encoding_ = Encoding::not_seen;
  std::string unfinished_;  // the start of a character that the next piece ends
  std::string text_;
};

inline std::string decoded_text(std::string_view bytes) {
  return std::string(TextDecoder().feed(bytes));
}

}  // namespace gpuready
