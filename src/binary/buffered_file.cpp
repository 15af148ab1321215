#include "binary/buffered_file.hpp"

#include "base/bytes.hpp"

namespace gpuready::binary {
namespace {

constexpr uint64_t kBlock = 2048;
constexpr size_t kMostBlocks = 64;

}  // namespace

Result<> BufferedFile::read_into(uint64_t offset, std::span<char> buffer) {
  if (buffer.size() > kBlock || !fits(offset, buffer.size(), size())) {
    return file_.read_into(offset, buffer);
  }
  while (!buffer.empty()) {
    const uint64_t start = offset - (offset % kBlock);
    if (!blocks_.contains(start)) {
      TRY_ASSIGN(std::string block, file_.read_up_to(start, kBlock));
      if (blocks_.size() == kMostBlocks) {
        blocks_.clear();
      }
      blocks_[start] = std::move(block);
    }
    const size_t copied = blocks_.at(start).copy(buffer.data(), buffer.size(), offset - start);
    offset += copied;
    buffer = buffer.subspan(copied);
  }
  return {};
}

}  // namespace gpuready::binary
