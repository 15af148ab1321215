#include "binary/file_cursor.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace gpuready::binary {
namespace {

constexpr size_t kSmallestCopy = 256;
// A call to read costs about as much as copying this much more.
constexpr size_t kCostOfCall = 1024;
// Mapping a stretch costs about as much as copying a sixteenth of it in small reads.
constexpr uint64_t kStretch = 256U << 10U;
constexpr uint64_t kDenseShare = 16;
// Making a mapping stops the other threads, so each is long. Its pages count as our memory, so
// they are released a window at a time.
constexpr uint64_t kLongestMapping = 32U << 20U;
constexpr uint64_t kWindow = 2U << 20U;

}  // namespace

Result<std::string_view> FileCursor::peek(size_t count) {
  count = std::min<uint64_t>(count, end_ - position_);
  if (position_ + count > noted_to_) {
    note_read(count);
  }
  if (position_ + count > loaded_from_ + loaded_.size()) {
    TRY(load(count));
  }
  return loaded_.substr(position_ - loaded_from_);
}

Result<> FileCursor::advance(uint64_t count) {
  if (!fits(position_, count, end_)) {
    return fail("it is cut off");
  }
  position_ += count;
  return {};
}

Result<> FileCursor::confirm() const {
  if (mapping_ && !mapping_->intact()) {
    return fail("it was cut off while it was read, or its disk failed");
  }
  return {};
}

// What copying would cost, whether or not these bytes are mapped.
void FileCursor::note_read(size_t count) {
  if (const uint64_t gone = position_ - stretch_from_; gone > kStretch) {
    dense_ = read_in_stretch_ > gone / kDenseShare;
    stretch_from_ = position_;
    read_in_stretch_ = 0;
  }
  read_in_stretch_ += count + kCostOfCall;
  dense_ = dense_ || read_in_stretch_ > kStretch / kDenseShare;
  noted_to_ = position_ + std::max(count, kSmallestCopy);
}

// False if these bytes cannot be mapped.
bool FileCursor::look_through_mapping(size_t count) {
  if (!mapping_ || !fits(position_ - mapped_from_, count, mapping_->bytes().size())) {
    mapping_.reset();
    mapped_from_ = position_;
    mapping_ = file_.map(position_,
                         std::min(std::max<uint64_t>(count, kLongestMapping), end_ - position_));
    may_map_ = mapping_ != nullptr;
  }
  if (mapping_) {
    const uint64_t last = position_ + count - 1;
    const uint64_t until = last - (last % kWindow) + kWindow;
    loaded_ = mapping_->bytes().substr(position_ - mapped_from_, until - position_);
  }
  return mapping_ != nullptr;
}

Result<> FileCursor::load(size_t count) {
  TRY(confirm());
  if (mapping_ && loaded_.data() != copy_.data()) {
    mapping_->release();
  }
  loaded_ = {};
  loaded_from_ = position_;
  count = std::min<uint64_t>(std::max(count, kSmallestCopy), end_ - position_);
  if (dense_ && may_map_ && look_through_mapping(count)) {
    return {};
  }
  copy_.resize(std::max(copy_.size(), count));
  TRY(file_.read_into(position_, {copy_.data(), count}));
  loaded_ = {copy_.data(), count};
  return {};
}

}  // namespace gpuready::binary
