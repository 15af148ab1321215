#include "workflow/build_options.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "execute/journal.hpp"
#include "os/files.hpp"
#include "os/memory_file.hpp"
#include "os/system.hpp"
#include "probe/workshop.hpp"

namespace gpuready::workflow {
namespace {

Strings as_typed(const BuildOptions& options) {
  Strings flags;
  const std::string jobs = options.jobs > 0 ? std::to_string(options.jobs) : "";
  for (const auto& [flag, value] :
       {std::pair{"--checkout", &options.checkout.path},
        std::pair{"--compiler", &options.compiler.path}, std::pair{"--bazel", &options.bazel.path},
        std::pair{"--march", &options.march}, std::pair{"--jobs", &jobs},
        std::pair{"--build-dir", &options.folder}, std::pair{"--wheel-dir", &options.wheel_folder},
        std::pair{"--disk-cache", &options.disk_cache},
        std::pair{"--remote-cache", &options.remote_cache},
        std::pair{"--remote-executor", &options.remote_executor}}) {
    append(flags, value->empty() ? Strings() : Strings{flag, *value});
  }
  for (const auto& [flag, given] :
       {std::pair{"--mkl", options.mkl}, std::pair{"--monolithic", options.monolithic},
        std::pair{"--no-xla", options.no_xla}, std::pair{"--clean", options.clean}}) {
    append(flags, given ? Strings{flag} : Strings());
  }
  for (const auto& flag : options.bazel_flags) {
    flags.push_back("--bazel-flag=" + flag);
  }
  return flags;
}

// Bazel takes headers that it reaches through a link for undeclared ones.
std::string without_links(const std::string& path) {
  const std::string absolute = absolute_folder(path);
  const std::string existing = os::existing_ancestor(absolute);
  return normal_path(os::real_path(existing) + "/" + absolute.substr(existing.size()));
}

template <typename T>
Result<T> of_option(const char* name, Result<T> result) {
  return result.map_error(
      [&](const Error& error) { return Error{fmt::format("{}: {}", name, error.message)}; });
}

Result<> take_checkout(const std::string& path, resolve::Request& request) {
  Checkout& checkout = request.building.checkout;
  TRY_ASSIGN(checkout, of_option("--checkout", probe::read_checkout(path)));
  if (!request.nightly && !request.first.versions.allows(checkout.version)) {
    return fail("{} is TensorFlow {}, and {} was asked for", path, checkout.version,
                request.first.spec);
  }
  request.nightly = false;
  TRY_ASSIGN(request.first.versions,
             VersionRange::parse(fmt::format("=={}.*", checkout.version.series())));
  return {};
}

Result<> read_programs(const Wish& wish, BuildOptions& options) {
  const auto limit = wish.probing.limit;
  if (!options.compiler.path.empty()) {
    TRY_ASSIGN(options.compiler,
               of_option("--compiler", probe::read_compiler(options.compiler.path, limit)));
  }
  if (!options.bazel.path.empty()) {
    TRY_ASSIGN(options.bazel, of_option("--bazel", probe::read_bazel(options.bazel.path, limit)));
  }
  return {};
}

void place_folders(const Wish& wish, resolve::Request& request) {
  BuildOptions& options = request.building;
  const bool is_default = options.folder.empty();
  options.folder = without_links(is_default ? "tensorflow-build" : options.folder);
  if (const std::string& tree = options.checkout.path;
      is_default && !tree.empty() && is_inside(options.folder, tree)) {
    options.folder = tree + "-build";
  }
  for (std::string* folder : {&options.wheel_folder, &options.disk_cache}) {
    *folder = folder->empty() ? "" : absolute_folder(*folder);
  }
  if (wish.source) {
    request.prefix = without_links(request.prefix);
    for (facts::Package& package : request.supplied) {
      package.path = os::is_directory(package.path) ? os::real_path(package.path) : package.path;
    }
  }
}

}  // namespace

bool has_build_options(const BuildOptions& options) {
  return !as_typed(options).empty();
}

Result<> read_build_options(const Wish& wish, resolve::Request& request) {
  BuildOptions& options = request.building;
  options = wish.building;
  options.as_typed = as_typed(options);
  if (!matches(options.march, R"(^[\w.+-]*$)")) {
    return fail("--march takes a name such as native, haswell or x86-64; not '{}'", options.march);
  }
  if (!options.checkout.path.empty()) {
    TRY(take_checkout(wish.building.checkout.path, request));
  } else if (request.nightly && wish.source) {
    return fail("tf-nightly has no release to download. Clone TensorFlow, and give --checkout");
  }
  TRY(read_programs(wish, options));
  place_folders(wish, request);
  if (wish.installs_here || (wish.format.empty() && !wish.description.names_a_system())) {
    options.memory = os::available_memory();
    options.processors = static_cast<int>(os::processor_count());
  }
  options.for_this_cpu = !wish.installs_here || !wish.description.names_a_system();
  return {};
}

std::string problem_with_build_folders(const Plan& plan) {
  const Workshop& workshop = plan.workshop;
  for (const auto& [path, option] :
       {std::pair{workshop.folder, "--build-dir"}, std::pair{workshop.tree, "--checkout"},
        std::pair{workshop.toolkit, workshop.installs_toolkit ? "--prefix" : "--cuda"}}) {
    if (!matches(path, R"(^[\w/.+@-]*$)")) {
      return fmt::format(
          "TensorFlow's build breaks on a path with more than letters, digits and ._+@-, as {} "
          "is; choose another {}",
          path, option);
    }
  }
  const std::string& folder = workshop.folder;
  if (folder == plan.prefix || is_inside(plan.prefix, folder) || folder == workshop.tree ||
      is_inside(folder, workshop.tree)) {
    return "--build-dir must be outside the checkout, and must not hold the environment";
  }
  if (os::exists(folder) && !os::exists(parent_path(execute::journal_path(folder))) &&
      (!os::is_directory(folder) || !os::list_directory(folder).empty())) {
    return folder + " is not empty; choose another --build-dir";
  }
  for (const auto& path : {folder, workshop.tree, workshop.wheel_folder}) {
    if (const std::string nearest = os::existing_ancestor(path);
        !os::is_directory(nearest) || !os::is_writable(nearest)) {
      return fmt::format("the build must write to {}, and {} is no folder that you may write to",
                         path, nearest);
    }
  }
  return "";
}

}  // namespace gpuready::workflow
