#include "source_build/options.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "execute/journal.hpp"
#include "os/files.hpp"
#include "os/memory_file.hpp"
#include "os/system.hpp"
#include "source_build/preflight/survey.hpp"

namespace gpuready::source_build {
namespace {

Strings as_typed(const BuildOptions& building) {
  Strings flags;
  const std::string jobs = building.jobs > 0 ? std::to_string(building.jobs) : "";
  for (const auto& [flag, value] :
       {std::pair{"--checkout", &building.checkout.path},
        std::pair{"--compiler", &building.compiler.path},
        std::pair{"--bazel", &building.bazel.path}, std::pair{"--march", &building.march},
        std::pair{"--jobs", &jobs}, std::pair{"--build-dir", &building.folder},
        std::pair{"--wheel-dir", &building.wheel_folder},
        std::pair{"--disk-cache", &building.disk_cache},
        std::pair{"--remote-cache", &building.remote_cache},
        std::pair{"--remote-executor", &building.remote_executor}}) {
    append(flags, value->empty() ? Strings() : Strings{flag, *value});
  }
  for (const auto& [flag, given] :
       {std::pair{"--mkl", building.mkl}, std::pair{"--monolithic", building.monolithic},
        std::pair{"--no-xla", building.no_xla}, std::pair{"--clean", building.clean}}) {
    append(flags, given ? Strings{flag} : Strings());
  }
  for (const auto& flag : building.bazel_flags) {
    flags.push_back("--bazel-flag=" + flag);
  }
  return flags;
}

// Bazel takes headers that it reaches through a link for undeclared ones.
std::string without_links(const std::string& path) {
  const std::string absolute = os::absolute_folder(path);
  const std::string existing = os::existing_ancestor(absolute);
  return normal_path(os::real_path(existing) + "/" + absolute.substr(existing.size()));
}

template <typename T>
Result<T> of_option(const char* name, Result<T> result) {
  return result.map_error(
      [&](const Error& error) { return Error{fmt::format("{}: {}", name, error.message)}; });
}

Result<> take_checkout(resolve::Request& request) {
  Checkout& checkout = request.building.checkout;
  const std::string path = checkout.path;
  TRY_ASSIGN(checkout, of_option("--checkout", read_checkout(path)));
  if (!request.nightly && !request.first().versions.allows(checkout.version)) {
    return fail("{} is TensorFlow {}, and {} was asked for", path, checkout.version,
                request.first().spec);
  }
  request.nightly = false;
  TRY_ASSIGN(request.first().versions,
             VersionRange::parse(fmt::format("=={}.*", checkout.version.series())));
  return {};
}

Result<> read_programs(std::chrono::milliseconds limit, BuildOptions& building) {
  if (!building.compiler.path.empty()) {
    TRY_ASSIGN(building.compiler,
               of_option("--compiler", read_compiler(building.compiler.path, limit)));
  }
  if (!building.bazel.path.empty()) {
    TRY_ASSIGN(building.bazel, of_option("--bazel", read_bazel(building.bazel.path, limit)));
  }
  return {};
}

void place_folders(resolve::Request& request) {
  BuildOptions& building = request.building;
  const bool is_default = building.folder.empty();
  building.folder = without_links(is_default ? kDefaultFolder : building.folder);
  if (const std::string& tree = building.checkout.path;
      is_default && !tree.empty() && is_inside(building.folder, tree)) {
    building.folder = tree + "-build";
  }
  for (std::string* folder : {&building.wheel_folder, &building.disk_cache}) {
    *folder = folder->empty() ? "" : os::absolute_folder(*folder);
  }
  if (request.source) {
    request.prefix = without_links(request.prefix);
    for (facts::Package& package : request.supplied) {
      package.path = os::is_directory(package.path) ? os::real_path(package.path) : package.path;
    }
  }
}

}  // namespace

bool has_build_options(const BuildOptions& building) {
  return !as_typed(building).empty();
}

Result<> read_build_options(bool builds_here, std::chrono::milliseconds limit,
                            resolve::Request& request) {
  BuildOptions& building = request.building;

  request.flags.building = as_typed(building);
  if (!matches(building.march, R"(^[\w.+-]*$)")) {
    return fail("--march takes a name such as native, haswell or x86-64; not '{}'", building.march);
  }
  if (!building.checkout.path.empty()) {
    TRY(take_checkout(request));
  } else if (request.nightly && request.source) {
    return fail("tf-nightly has no release to download. Clone TensorFlow, and give --checkout");
  }
  TRY(read_programs(limit, building));
  place_folders(request);
  if (builds_here) {
    building.memory = os::available_memory();
    building.processors = static_cast<int>(os::processor_count());
  }
  return {};
}

std::string problem_with_build_folders(const Plan& plan) {
  const BuildPlan& build = plan.build;
  for (const auto& [path, option] :
       {std::pair{build.folder, "--build-dir"}, std::pair{build.tree, "--checkout"},
        std::pair{build.toolkit, build.installs_toolkit ? "--prefix" : "--cuda"}}) {
    if (!matches(path, R"(^[\w/.+@-]*$)")) {
      return fmt::format(
          "TensorFlow's build breaks on a path with more than letters, digits and ._+@-, as {} "
          "is; choose another {}",
          path, option);
    }
  }
  const std::string& folder = build.folder;
  if (folder == plan.prefix || is_inside(plan.prefix, folder) || folder == build.tree ||
      is_inside(folder, build.tree)) {
    return "--build-dir must be outside the checkout, and must not hold the environment";
  }
  if (os::exists(folder) && !os::exists(parent_path(execute::journal_path(folder))) &&
      (!os::is_directory(folder) || !os::list_directory(folder).empty())) {
    return folder + " is not empty; choose another --build-dir";
  }
  for (const auto& path : {folder, build.tree, build.wheel_folder}) {
    if (const std::string nearest = os::existing_ancestor(path);
        !os::is_directory(nearest) || !os::is_writable(nearest)) {
      return fmt::format("the build must write to {}, and {} is no folder that you may write to",
                         path, nearest);
    }
  }
  return "";
}

}  // namespace gpuready::source_build
