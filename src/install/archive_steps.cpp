// NVIDIA's own archives and installers, for what no package has.

#include "base/path.hpp"
#include "install/steps.hpp"

namespace gpuready::install {
namespace {

using facts::Package;

std::string title_of(const Package& package) {
  const std::map<std::string, std::string> names{
      {"cuda", "CUDA"}, {"cudnn", "cuDNN"}, {"tensorrt", "TensorRT"}, {"nccl", "NCCL"}};
  const auto name = names.find(package.name);
  return fmt::format("{} {}", name == names.end() ? package.name : name->second, package.version);
}

resolve::Packages archives_of(const Candidate& candidate) {
  resolve::Packages archives = candidate.packages();
  std::erase_if(archives, [](const Package* it) { return it->origin != Package::Origin::nvidia; });
  return archives;
}

// gpuready runs nothing that it fetched without a checksum.
bool can_be_fetched(const Package& package) {
  return !package.needs_login && !package.sha256.empty() && !package.platform.is_windows();
}

Strings download_instructions(const Package& package, const Candidate& candidate) {
  Strings lines{fmt::format("The file is {}, from:", package.file), "$ " + package.url};
  if (package.platform.is_windows()) {
    lines.emplace_back(package.role == Package::Role::toolkit
                           ? "Run it, and leave its display driver out."
                           : "Copy its bin and include folders into CUDA's own.");
    return lines;
  }
  lines.push_back(fmt::format(
      "Then add --{} PATH, naming the file or the folder that it was unpacked to.", package.name));
  for (const auto& soname : package.needs) {
    // A toolkit has NVRTC under its own version.
    if (candidate.provider_of(soname) == nullptr &&
        !soname.ends_with("." + candidate.release().build.cuda.series().str())) {
      lines.push_back(fmt::format(
          "It also needs {}, which this stack lacks. Put a copy among its libraries.", soname));
    }
  }
  return lines;
}

}  // namespace

std::vector<Step> missing_archive(const Package& package, const Candidate& candidate) {
  if (package.origin != Package::Origin::nvidia || !package.path.empty() ||
      can_be_fetched(package)) {
    return {};
  }
  return {{.why = fmt::format(
               "Get {}{}", title_of(package),
               package.needs_login ? ", which is behind NVIDIA's login" : " from NVIDIA"),
           .action = action::Manual{download_instructions(package, candidate), package.file},
           .blocks_install = true}};
}

std::vector<Step> missing_archives(const Choice& choice) {
  std::vector<Step> steps;
  for (const Package* package : archives_of(choice.candidate)) {
    append(steps, missing_archive(*package, choice.candidate));
  }
  return steps;
}

Strings untar_command(const std::string& file, const std::string& folder) {
  return {"tar", "-x", "--no-same-owner", "--strip-components=1", "-C", folder, "-f", file};
}

std::vector<Step> unpacking_steps(const Package& package, const std::string& root,
                                  const std::string& download_folder) {
  std::vector<Step> steps;
  const std::string title = title_of(package);
  std::string file = package.path.empty() ? package.file : package.path;
  if (package.path.empty() && can_be_fetched(package)) {
    file = join_path(download_folder, package.file);
    steps.push_back({.why = fmt::format("Download {} from NVIDIA", title),
                     .action = action::Download{file, package.url, package.sha256},
                     .download_size = package.sizes.download});
  }
  action::Run unpack{.argv = untar_command(file, root), .path = root};
  if (package.role == Package::Role::toolkit) {
    unpack.argv = {"sh", file, "--silent", "--toolkit", "--toolkitpath=" + root, "--override"};
    // It needs the search path of Perl before 5.26, and crashes in other languages.
    unpack.env = {{"PERL5LIB", "."}, {"LANG", "C"}};
    if (package.version >= Version(10, 1)) {
      unpack.argv.push_back("--defaultroot=" + root);  // or cuBLAS goes under /usr
    }
  }
  steps.push_back({fmt::format("Unpack {} into a private folder", title), unpack});
  return steps;
}

std::vector<Step> archive_steps(const Choice& choice) {
  std::vector<Step> steps;
  for (const Package* package : archives_of(choice.candidate)) {
    if (!package->platform.is_windows()) {
      const std::string root = root_of(*package, choice.toolchain);
      append(steps, unpacking_steps(*package, root, parent_path(root)));
    }
  }
  return steps;
}

}  // namespace gpuready::install
