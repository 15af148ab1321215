// Ways to read bytes that may be too many to hold.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace gpuready {

class Pinned {
 public:
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
  Pinned(Pinned&&) = delete;
  Pinned& operator=(Pinned&&) = delete;
  virtual ~Pinned() = default;
};

// Part of a file, seen where the system caches it.
class Mapping : public Pinned {
 public:
  [[nodiscard]] virtual std::string_view bytes() const = 0;
  // False once a part could not be read, and zeros were seen in its place.
  [[nodiscard]] virtual bool intact() const = 0;
  // Stops the pages that were seen from counting as the program's memory. They stay readable.
  virtual void release() = 0;
};

class RandomAccess : public Pinned {
 public:
  [[nodiscard]] virtual uint64_t size() const = 0;
  // Fills all of `buffer`, or fails.
  virtual Result<> read_into(uint64_t offset, std::span<char> buffer) = 0;
  // Null means that the bytes have to be read.
  virtual std::unique_ptr<Mapping> map(uint64_t /*offset*/, size_t /*length*/) { return nullptr; }

  Result<std::string> read_at(uint64_t offset, uint64_t length);
  // As much of `length` as there is.
  Result<std::string> read_up_to(uint64_t offset, uint64_t length);
};

class Stream : public Pinned {
 public:
  // Zero means the end.
  virtual Result<size_t> read(std::span<char> buffer) = 0;
  // Fails if fewer bytes are left.
  virtual Result<> skip(uint64_t count);

  // Shorter than `count` only at the end.
  Result<std::string> take(size_t count);
};

// A part of a RandomAccess, which skips without reading.
class RangeStream final : public Stream {
 public:
  RangeStream(RandomAccess& source, uint64_t offset, uint64_t length)
      : source_(source), offset_(offset), left_(length) {}

  Result<size_t> read(std::span<char> buffer) override;
  Result<> skip(uint64_t count) override;

 private:
  RandomAccess& source_;
  uint64_t offset_;
  uint64_t left_;
};

// Lets a parser look at the next bytes before it moves on.
class Cursor : public Pinned {
 public:
  // At least `count` bytes unless the input ends. Valid until the next call.
  virtual Result<std::string_view> peek(size_t count) = 0;
  virtual Result<> advance(uint64_t count) = 0;
  [[nodiscard]] virtual uint64_t position() const = 0;
};

class Lookahead final : public Cursor {
 public:
  explicit Lookahead(Stream& stream) : stream_(stream) {}

  Result<std::string_view> peek(size_t count) override;
  Result<> advance(uint64_t count) override;
  [[nodiscard]] uint64_t position() const override { return position_; }

 private:
  Stream& stream_;
  std::string buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  uint64_t position_ = 0;
};

}  // namespace gpuready
