// Moving through part of a file. What is read densely is mapped, and the rest is copied.
#pragma once

#include <memory>
#include <string>

#include "base/stream.hpp"

namespace gpuready::binary {

class FileCursor final : public Cursor {
 public:
  FileCursor(RandomAccess& file, uint64_t position, uint64_t end)
      : file_(file), position_(position), end_(end) {}

  Result<std::string_view> peek(size_t count) override;
  Result<> advance(uint64_t count) override;
  [[nodiscard]] uint64_t position() const override { return position_; }

  // Fails if some bytes that were seen were not the file's. Ask before trusting what they said.
  [[nodiscard]] Result<> confirm() const;

 private:
  Result<> load(size_t count);
  bool look_through_mapping(size_t count);
  void note_read(size_t count);

  RandomAccess& file_;
  uint64_t position_;
  uint64_t end_;

  std::unique_ptr<Mapping> mapping_;
  uint64_t mapped_from_ = 0;
  bool may_map_ = true;  // until it is refused
  std::string copy_;
  std::string_view loaded_;  // in the mapping or the copy
  uint64_t loaded_from_ = 0;

  uint64_t stretch_from_ = 0;
  uint64_t read_in_stretch_ = 0;
  uint64_t noted_to_ = 0;
  bool dense_ = false;
};

}  // namespace gpuready::binary
