#include "root/folder.hpp"

#include "base/path.hpp"

namespace gpuready::root {
namespace {

constexpr int kMostLinks = 40;  // as in Linux

}  // namespace

Folder::Folder(const std::string& top) : top_(host().real_path(top)) {}

std::optional<std::string> Folder::resolve(const std::string& path) const {
  if (path.empty()) {
    return std::nullopt;
  }
  Strings ahead;  // the next name is the last
  const auto push = [&](const std::string& more) {
    const Strings names = split(more, '/');
    ahead.insert(ahead.end(), names.rbegin(), names.rend());
  };
  push(path);
  std::string reached;  // "" for the top
  for (int links = 0; !ahead.empty();) {
    const std::string name = std::move(ahead.back());
    ahead.pop_back();
    if (name.empty() || name == "." || name == "..") {
      if (!host().is_directory(top_ + reached)) {
        return std::nullopt;
      }
      if (name == ".." && !reached.empty()) {
        reached.resize(reached.rfind('/'));
      }
      continue;
    }
    std::string next = fmt::format("{}/{}", reached, name);
    if (const auto target = host().link_target(top_ + next)) {
      if (++links > kMostLinks) {
        return std::nullopt;
      }
      if (target->starts_with('/')) {
        reached.clear();
      }
      push(*target);
    } else if (host().exists(top_ + next)) {
      reached = std::move(next);
    } else {
      return std::nullopt;
    }
  }
  return reached.empty() ? "/" : reached;
}

bool Folder::test(const std::string& path, Test test) const {
  const auto real = resolve(path);
  return real && host().test(top_ + *real, test);
}

std::optional<uint64_t> Folder::file_size(const std::string& path) const {
  const auto real = resolve(path);
  return real ? host().file_size(top_ + *real) : std::nullopt;
}

Result<std::unique_ptr<RandomAccess>> Folder::open(const std::string& path) const {
  const auto real = resolve(path);
  if (!real) {
    return fail("No such file or directory");
  }
  return host().open(top_ + *real);
}

// Regular files alone: a pipe in the folder would never end.
Result<std::string> Folder::read(const std::string& path) const {
  const auto real = resolve(path);
  if (!real || !host().is_file(top_ + *real)) {
    return fail("cannot read {}: there is no such file", path);
  }
  return host().read(top_ + *real);
}

Strings Folder::list(const std::string& path) const {
  const auto real = resolve(path);
  return real ? host().list(top_ + *real) : Strings();
}

std::optional<std::string> Folder::link_target(const std::string& path) const {
  const auto parent = resolve(parent_path(path));
  const std::string name = file_name(path);
  return parent && name != ".." ? host().link_target(join_path(top_ + *parent, name))
                                : std::nullopt;
}

std::string Folder::real_path(const std::string& path) const {
  return resolve(path).value_or(path);
}

}  // namespace gpuready::root
