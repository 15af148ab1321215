#include "probe/environment/installation.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"

namespace gpuready::probe {

GpuPackages Installation::readable_packages() const {
  GpuPackages packages = facts.gpu_packages;
  std::erase_if(packages, [&](const GpuPackage& it) {
    return target.platform.is_windows() && !it->layout.sought_on_windows;
  });
  return packages;
}

std::string Installation::importable_in(const std::string& folder,
                                        const std::string& module) const {
  std::string path = join_path(folder, replace_all(module, ".", "/"));
  if (root.is_file(path + "/__init__.py")) {
    return path;
  }
  return root.is_file(path + ".py") ? path + ".py" : "";
}

std::string Installation::find_module(const std::string& module) const {
  for (const auto& folder : interpreter.import_path) {
    if (std::string path = importable_in(folder, module); !path.empty()) {
      return path;
    }
  }
  return "";
}

Strings Installation::expand(const Strings& templates, const os::Variables& places) const {
  const os::Variables& variables = interpreter.variables;
  const auto values_of = [&](const std::string& name) {
    if (name == "import_path") {
      return interpreter.import_path;
    }
    return name == "PATH" ? os::paths_in(variables, name)
                          : Strings{os::value_of(places.contains(name) ? places : variables, name)};
  };
  Strings folders;
  for (const auto& entry : templates) {
    const Strings parts = match_groups(entry, R"(^\{(\w+)\}(.*)$)").value_or(Strings{"", entry});
    for (const auto& start : values_of(parts[0])) {
      if (parts[0].empty() || !start.empty()) {
        add_once(folders, target.absolute(start + parts[1]));
      }
    }
  }
  return folders;
}

}  // namespace gpuready::probe
