#pragma once

#include "root/root.hpp"

namespace gpuready::root {

// A folder of this machine, as it would look after chroot. Relative paths start at its top.
class Folder final : public Root {
 public:
  explicit Folder(const std::string& top);

  [[nodiscard]] bool test(const std::string& path, Test test) const override;
  [[nodiscard]] std::optional<uint64_t> file_size(const std::string& path) const override;
  [[nodiscard]] Result<std::unique_ptr<RandomAccess>> open(const std::string& path) const override;
  [[nodiscard]] Result<std::string> read(const std::string& path) const override;
  [[nodiscard]] Strings list(const std::string& path) const override;
  [[nodiscard]] std::optional<std::string> link_target(const std::string& path) const override;
  [[nodiscard]] std::string real_path(const std::string& path) const override;

 private:
  // With no link or ".." left in it. Nothing if there is no such file.
  [[nodiscard]] std::optional<std::string> resolve(const std::string& path) const;

  std::string top_;
};

}  // namespace gpuready::root
