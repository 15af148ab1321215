#include "root/root.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "os/files.hpp"

namespace gpuready::root {
namespace {

class HostRoot final : public Root {
 public:
  [[nodiscard]] bool is_host() const override { return true; }

  [[nodiscard]] bool test(const std::string& path, Test test) const override {
    switch (test) {
      case Test::exists:
        return os::exists(path);
      case Test::file:
        return os::is_file(path);
      case Test::directory:
        return os::is_directory(path);
      case Test::executable:
        return os::is_executable(path);
      case Test::readable:
        return os::is_readable(path);
      case Test::writable:
        return os::is_writable(path);
    }
    return false;
  }
  [[nodiscard]] std::optional<uint64_t> file_size(const std::string& path) const override {
    return os::file_size(path);
  }
  [[nodiscard]] Result<std::unique_ptr<RandomAccess>> open(const std::string& path) const override {
    return os::open_file(path);
  }
  [[nodiscard]] Result<std::string> read(const std::string& path) const override {
    return os::read_file(path);
  }
  [[nodiscard]] Strings list(const std::string& path) const override {
    return os::list_directory(path);
  }
  [[nodiscard]] std::optional<std::string> link_target(const std::string& path) const override {
    return os::link_target(path);
  }
  [[nodiscard]] std::string real_path(const std::string& path) const override {
    return os::real_path(path);
  }
};

}  // namespace

std::string Root::text(const std::string& path) const {
  return is_file(path) ? std::string(trim(read(path).value_or(""))) : "";
}

Strings Root::find(const std::string& directory, const std::string& pattern) const {
  Strings paths;
  for (const auto& name : list(directory)) {
    if (matches(name, kOnWindows ? "(?i)" + pattern : pattern)) {
      paths.push_back(join_path(directory, name));
    }
  }
  return paths;
}

std::string Root::text_from(const std::string& path, std::string_view mark, size_t length) const {
  const auto search = [&](const auto& file) {
    RangeStream whole(*file, 0, file->size());
    return search_stream(whole, mark, length);
  };
  return open(path).and_then(search).value_or("");
}

Strings Root::distinct(const Strings& paths) const {
  Strings seen;
  Strings first;
  for (const auto& path : paths) {
    if (std::string real = real_path(path); !has(seen, real)) {
      seen.push_back(std::move(real));
      first.push_back(path);
    }
  }
  return first;
}

const Root& host() {
  static const HostRoot root;
  return root;
}

Result<std::string> search_stream(Stream& stream, std::string_view mark, size_t length) {
  constexpr size_t kChunk = size_t{1} << 20U;
  for (Lookahead bytes(stream);;) {
    TRY_ASSIGN(const std::string_view seen, bytes.peek(kChunk));
    if (const size_t at = seen.find(mark); at != std::string_view::npos) {
      TRY(bytes.advance(at));
      TRY_ASSIGN(const std::string_view found, bytes.peek(length));
      return std::string(found.substr(0, length));
    }
    if (seen.size() < kChunk) {
      return std::string();
    }
    TRY(bytes.advance(seen.size() - mark.size()));
  }
}

}  // namespace gpuready::root
