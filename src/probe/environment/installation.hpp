// One Python and its packages, as every reader is given them.
#pragma once

#include "facts/facts.hpp"
#include "loader/system_paths.hpp"
#include "probe/environment/distributions.hpp"
#include "probe/environment/interpreter.hpp"

namespace gpuready::probe {

struct Installation {
  const root::Root& root;
  root::Target target;  // with the variables that the loader saw when this Python started
  const loader::SystemPaths& system;
  const facts::Facts& facts;
  Interpreter interpreter;
  std::map<std::string, Distribution> distributions;

  // Null unless it is installed.
  [[nodiscard]] const Distribution* find(const std::string& name) const {
    const auto found = distributions.find(name);
    return found == distributions.end() ? nullptr : &found->second;
  }
  // Those whose profiles say how they lie on this system.
  [[nodiscard]] GpuPackages readable_packages() const;
  // An editable install is on no folder of the import path.
  [[nodiscard]] bool is_editable(const std::string& name) const {
    const Distribution* distribution = find(name);
    return distribution != nullptr && distribution->is_editable();
  }
  // What importing the module finds in this folder, or "". A bare folder loses to any real package.
  [[nodiscard]] std::string importable_in(const std::string& folder,
                                          const std::string& module) const;
  // The same, for the first folder of the import path that has it.
  [[nodiscard]] std::string find_module(const std::string& module) const;
  // The folders that templates stand for, each once. One may start with {NAME}: one of `places`,
  // import_path, PATH or an environment variable. It stands for nothing if that is not set.
  [[nodiscard]] Strings expand(const Strings& templates, const os::Variables& places = {}) const;
};

}  // namespace gpuready::probe
