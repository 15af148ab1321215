// A tree of files, to read: this machine's, or one that stands for another's.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "base/stream.hpp"
#include "base/text.hpp"

namespace gpuready::root {

// Paths are those that a program inside it would use, and no link or ".." leads out of it. The
// functions mean what their namesakes in os/files.hpp do, and any thread may call them.
class Root : public Pinned {
 public:
  enum class Test : uint8_t { exists, file, directory, executable, readable, writable };

  // Only there can programs be run.
  [[nodiscard]] virtual bool is_host() const { return false; }

  [[nodiscard]] virtual bool test(const std::string& path, Test test) const = 0;
  [[nodiscard]] virtual std::optional<uint64_t> file_size(const std::string& path) const = 0;
  [[nodiscard]] virtual Result<std::unique_ptr<RandomAccess>> open(
      const std::string& path) const = 0;
  [[nodiscard]] virtual Result<std::string> read(const std::string& path) const = 0;
  [[nodiscard]] virtual Strings list(const std::string& path) const = 0;
  [[nodiscard]] virtual std::optional<std::string> link_target(const std::string& path) const = 0;
  [[nodiscard]] virtual std::string real_path(const std::string& path) const = 0;

  [[nodiscard]] bool exists(const std::string& path) const { return test(path, Test::exists); }
  [[nodiscard]] bool is_file(const std::string& path) const { return test(path, Test::file); }
  [[nodiscard]] bool is_directory(const std::string& path) const {
    return test(path, Test::directory);
  }
  [[nodiscard]] bool is_executable(const std::string& path) const {
    return test(path, Test::executable);
  }
  // Trimmed, and "" for a file that cannot be read.
  [[nodiscard]] std::string text(const std::string& path) const;
  // The paths in `directory` whose names match the regular expression.
  [[nodiscard]] Strings find(const std::string& directory, const std::string& pattern) const;
  // Up to `length` bytes from the first place where a file of any size holds `mark`; or "".
  [[nodiscard]] std::string text_from(const std::string& path, std::string_view mark,
                                      size_t length) const;
  // The first path to each file or folder, however many links lead to it.
  [[nodiscard]] Strings distinct(const Strings& paths) const;
};

const Root& host();

// As `Root::text_from`, for any stream.
Result<std::string> search_stream(Stream& stream, std::string_view mark, size_t length);

}  // namespace gpuready::root
