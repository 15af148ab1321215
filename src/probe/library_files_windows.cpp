#include "base/path.hpp"
#include "base/regex.hpp"
#include "binary/pe.hpp"
#include "facts/sonames.hpp"
#include "os/files.hpp"
#include "os/inventory.hpp"
#include "probe/library_files.hpp"

namespace gpuready::probe {

Strings find_toolkit_roots(const os::Variables& variables) {
  Strings candidates = os::find_in_directory(
      os::value_of(variables, "PROGRAMFILES") + "/NVIDIA GPU Computing Toolkit/CUDA", "^v");
  for (const auto& [name, value] : variables) {
    if (matches(name, R"(^CUDA_(HOME|PATH(_V\w+)?)$)")) {
      candidates.push_back(value);
    }
  }
  for (const auto& nvcc : os::find_on_path(variables, "nvcc")) {
    candidates.push_back(parent_path(parent_path(nvcc)));
  }
  Strings roots;
  for (const auto& root : candidates) {
    // An uninstalled toolkit leaves its folder behind, with the cuDNN that was copied into it.
    if (!os::find_in_directory(join_path(root, "bin"), R"(^(nvcc\.exe|cudart64_))").empty()) {
      add_once(roots, os::real_path(root));
    }
  }
  return roots;
}

Strings find_library_files(Strings folders, const os::Variables& variables,
                           const loader::SystemPaths& /*system*/) {
  for (const auto& entry : os::paths_in(variables, "PATH")) {
    folders.push_back(replace_all(entry, "\"", ""));
  }
  for (const auto& root : find_toolkit_roots(variables)) {
    folders.push_back(root + "/bin");
  }
  folders.push_back(os::loader_settings().system_folder);
  return files_in(folders, R"(^((cu|nv)\w*64_\w+|zlibwapi)\.dll$)");
}

Strings other_library_folders(const std::optional<Environment>& environment) {
  Strings folders;
  if (environment) {
    const Python& python = environment->python;
    folders = os::find_in_directory(python.site_packages + "/nvidia", ".");
    append(folders,
           {python.prefix + "/Library", join_path(python.prefix, kPrivateLibraries) + "/Library"});
  }
  // NVIDIA's guide puts cuDNN in the first, and TensorFlow's in the second.
  append(folders, os::find_in_directory(
                      os::value_of(os::environment(), "PROGRAMFILES") + "/NVIDIA/CUDNN", "^v"));
  folders.emplace_back("C:/tools/cuda");
  for (auto& folder : folders) {
    folder += "/bin";
  }
  return folders;
}

Version library_version(const std::string& path) {
  const binary::Pe pe = binary::read_pe(path).value_or(binary::Pe());
  const std::string name = file_name(path);
  if (facts::component_of(name) != "cudnn") {
    return Version(capture(pe.description, R"(Version (\d+\.[\d.]*\d))"));
  }
  // Earlier cuDNNs are all file version 6.14, and their description gives CUDA's version.
  const Version version(pe.file_version);
  return version.known() && version.major() == version_in_soname(name).major() &&
                 !pe.file_version.starts_with("6.14.")
             ? version
             : version_in_header(path);
}

}  // namespace gpuready::probe
