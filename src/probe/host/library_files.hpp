// NVIDIA's libraries in a root, wherever the loader may look.
#pragma once

#include "loader/system_paths.hpp"
#include "model/machine.hpp"
#include "root/target.hpp"

namespace gpuready::probe {

// The roots of the installed CUDA toolkits, each once.
Strings find_toolkit_roots(const root::Target& target);

// Every file named like one of NVIDIA's libraries: in `folders`, the toolkits, and wherever the
// loader looks.
Strings find_library_files(const root::Target& target, const loader::SystemPaths& system,
                           Strings folders);

// Where else an environment, or an unpacked archive, may keep them.
Strings other_library_folders(const root::Target& target,
                              const std::optional<Environment>& environment);

// A folder is read once, however it is spelled.
Strings files_in(const root::Root& root, const Strings& folders, const std::string& pattern);

}  // namespace gpuready::probe
