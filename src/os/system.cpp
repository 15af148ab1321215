#include "os/system.hpp"

#include "base/path.hpp"
#include "os/files.hpp"

namespace gpuready::os {

std::string value_of(const Variables& variables, const std::string& name) {
  const auto found = variables.find(name);
  return found == variables.end() ? "" : found->second;
}

Strings paths_in(const Variables& variables, const std::string& name) {
  Strings paths = split(value_of(variables, name), kOnWindows ? ';' : ':');
  if (kOnWindows) {
    std::erase(paths, "");
    std::ranges::transform(paths, paths.begin(), normal_path);
  }
  return paths;
}

Strings find_on_path(const Variables& variables, const std::string& name) {
  const std::string file = lower(name).ends_with(".exe") ? name : program_name(name);
  Strings paths;
  for (const auto& entry : paths_in(variables, "PATH")) {
    // Windows' shells take the quotes off an entry, and its loader does not.
    const std::string path = join_path(kOnWindows ? replace_all(entry, "\"", "") : entry, file);
    if (is_executable(path)) {
      add_once(paths, absolute_path(path));
    }
  }
  return paths;
}

std::string home_folder() {
  return normal_path(value_of(environment(), kOnWindows ? "USERPROFILE" : "HOME"));
}

std::string absolute_folder(const std::string& path) {
  return absolute_path(join_path("", path).starts_with("~/") ? home_folder() + path.substr(1)
                                                             : path);
}

}  // namespace gpuready::os
