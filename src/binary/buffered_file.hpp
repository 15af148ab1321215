// For tables that are read a few bytes at a time, from a few places. One thread may use it.
#pragma once

#include <map>
#include <string>

#include "base/stream.hpp"

namespace gpuready::binary {

class BufferedFile final : public RandomAccess {
 public:
  explicit BufferedFile(RandomAccess& file) : file_(file) {}

  [[nodiscard]] uint64_t size() const override { return file_.size(); }
  Result<> read_into(uint64_t offset, std::span<char> buffer) override;

 private:
  RandomAccess& file_;
  std::map<uint64_t, std::string> blocks_;  // by offset
};

}  // namespace gpuready::binary
