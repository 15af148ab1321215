#include "base/path.hpp"

#include "base/text.hpp"

namespace gpuready {
namespace {

bool has_drive(std::string_view path) {
  return path.size() > 2 && std::isalpha(static_cast<unsigned char>(path[0])) != 0 &&
         path[1] == ':' && (path[2] == '/' || path[2] == '\\');
}

bool is_of_windows(std::string_view path) {
  return kOnWindows || has_drive(path);
}

std::string with_slashes(std::string_view path) {
  return is_of_windows(path) ? replace_all(std::string(path), "\\", "/") : std::string(path);
}

// Of "/", "C:/" or "//server/share/". Zero for a relative path.
size_t root_length(const std::string& path) {
  if (has_drive(path)) {
    return 3;
  }
  if (kOnWindows && path.starts_with("//")) {
    const size_t share = std::min(path.find('/', 2), path.size() - 1);
    return std::min(path.find('/', share + 1), path.size() - 1) + 1;
  }
  return path.starts_with('/') ? 1 : 0;
}

Strings names_in(const std::string& path) {
  const size_t root = root_length(path);
  Strings names;
  for (const auto& name : split(std::string_view(path).substr(root), '/')) {
    if (name == ".." && !names.empty() && names.back() != "..") {
      names.pop_back();
    } else if (!name.empty() && name != "." && (name != ".." || root == 0)) {
      names.push_back(name);
    }
  }
  return names;
}

std::string comparable(std::string_view path) {
  return is_of_windows(path) ? lower(normal_path(path)) : normal_path(path);
}

}  // namespace

std::string join_path(std::string_view directory, std::string_view name) {
  std::string rest = with_slashes(name);
  if (directory.empty() || root_length(rest) > 0) {
    return rest;
  }
  std::string start = with_slashes(directory);
  return start.append(start.ends_with('/') ? "" : "/").append(rest);
}

std::string parent_path(std::string_view path) {
  const std::string text = with_slashes(path);
  const size_t slash = text.rfind('/');
  return slash == std::string::npos ? "." : text.substr(0, std::max(slash, root_length(text)));
}

std::string file_name(std::string_view path) {
  return std::string(path.substr(path.find_last_of(is_of_windows(path) ? "/\\" : "/") + 1));
}

std::string normal_path(std::string_view path) {
  const std::string text = with_slashes(path);
  const std::string normal = text.substr(0, root_length(text)) + join(names_in(text), "/");
  return normal.empty() && !path.empty() ? "." : normal;
}

std::string relative_path(std::string_view path, std::string_view base) {
  const std::string to = comparable(path);
  const std::string from = comparable(base);
  if (to.substr(0, root_length(to)) != from.substr(0, root_length(from))) {
    return std::string(path);
  }
  const Strings down = names_in(to);
  const Strings up = names_in(from);
  const auto shared = std::ranges::mismatch(down, up).in1 - down.begin();
  const Strings spelled = names_in(with_slashes(path));
  Strings names(up.size() - static_cast<size_t>(shared), "..");
  names.insert(names.end(), spelled.begin() + shared, spelled.end());
  return names.empty() ? "." : join(names, "/");
}

bool is_inside(std::string_view path, std::string_view directory) {
  return !directory.empty() && comparable(path).starts_with(join_path(comparable(directory), ""));
}

bool same_path(std::string_view a, std::string_view b) {
  return comparable(a) == comparable(b);
}

std::string program_name(std::string_view name) {
  return std::string(name).append(kOnWindows ? ".exe" : "");
}

}  // namespace gpuready
