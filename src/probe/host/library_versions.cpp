#include "probe/host/library_versions.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "binary/pe.hpp"
#include "facts/sonames.hpp"

namespace gpuready::probe {
namespace {

Version version_in_name(const std::string& path) {
  return Version(capture(path, R"(\.so\.(\d+\.\d+\.[\d.]+)$)"));
}

// `cp` without -P, as in many guides, turns each link into a copy.
Version version_of_twin(const root::Root& root, const std::string& path) {
  for (const auto& name : root.list(parent_path(path))) {
    const std::string twin = join_path(parent_path(path), name);
    if (twin.starts_with(path + ".") && version_in_name(twin).known() &&
        root.file_size(twin) == root.file_size(path)) {
      return version_in_name(twin);
    }
  }
  return {};
}

Version version_of_pip_package(const root::Root& root, const std::string& path) {
  const auto parts = match_groups(path, R"(^(.*)/((?:nvidia/\w+/lib|tensorrt\w*)/[^/]+)$)");
  if (!parts) {
    return {};
  }
  // Packages for different CUDA releases overwrite one another's files; the size tells whose won.
  const std::string size = fmt::format(",{}", root.file_size(path).value_or(0));
  Strings folders = root.find((*parts)[0], R"(^(nvidia_|tensorrt).*\.dist-info$)");
  const std::string namesake = "nvidia_" + capture((*parts)[1], R"(^nvidia/(\w+))");
  std::ranges::stable_partition(
      folders, [&](const std::string& it) { return file_name(it).starts_with(namesake); });
  for (const auto& folder : folders) {
    const std::string record = root.text(join_path(folder, "RECORD"));
    if (const size_t start = record.find((*parts)[1] + ",");
        start != std::string::npos &&
        trim(record.substr(start, record.find('\n', start) - start)).ends_with(size)) {
      return Version(capture(folder, R"(-([^-/]+)\.dist-info$)"));
    }
  }
  return {};
}

Version version_in_header(const root::Root& root, const std::string& path) {
  const std::string name = file_name(path);
  for (const auto& [stem, header] :
       {std::pair{"libcudnn", "cudnn_version.h"}, std::pair{"libcudnn", "cudnn.h"},
        std::pair{"libnccl", "nccl.h"}, std::pair{"libnvinfer", "NvInferVersion.h"}}) {
    if (!facts::stem_of(name).starts_with(stem)) {
      continue;
    }
    const Strings numbers = capture_all(
        root.text(fmt::format("{}/../include/{}", parent_path(path), header)),
        R"(#define (?:CUDNN|NCCL|NV_TENSORRT)_(?:MAJOR|MINOR|PATCH|PATCHLEVEL) +(\d+))");
    if (numbers.size() == 3 && Version(numbers[0]) == version_in_soname(name)) {
      return Version(join(numbers, "."));
    }
  }
  return {};
}

Version version_of_dll(const root::Root& root, const std::string& path) {
  const binary::Pe pe = root.open(path)
                            .and_then([](const auto& file) { return binary::read_pe(*file); })
                            .value_or(binary::Pe());
  const std::string name = file_name(path);
  if (facts::component_of(name) != "cudnn") {
    return Version(capture(pe.description, R"(Version (\d+\.[\d.]*\d))"));
  }
  // Earlier cuDNNs are all file version 6.14, and their description gives CUDA's version.
  const Version version(pe.file_version);
  return version.known() && version.major() == version_in_soname(name).major() &&
                 !pe.file_version.starts_with("6.14.")
             ? version
             : version_in_header(root, path);
}

}  // namespace

Version library_version(const root::Root& root, const std::string& path) {
  if (facts::is_dll(path)) {
    return version_of_dll(root, path);
  }
  const std::string real = root.real_path(path);
  if (Version version = version_in_name(real); version.known()) {
    return version;
  }
  for (const auto source : {version_of_twin, version_of_pip_package, version_in_header}) {
    if (Version version = source(root, real); version.known()) {
      return version;
    }
  }
  // Installers may link a package's files from a cache, where nothing names their version.
  return version_of_pip_package(root, normal_path(path));
}

Version version_in_soname(const std::string& name) {
  return Version(capture(name, R"((?:\.so\.|64_)(\d+))"));
}

}  // namespace gpuready::probe
