#include "source_build/steps/layout.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"

namespace gpuready::source_build {
namespace {

using facts::Package;
using Origin = Package::Origin;

std::string site_packages(const BuildLayout& layout) {
  return layout.in_tools(fmt::format("lib/python{}/site-packages", layout.python));
}

// What the environment needs afterwards goes into it, so that the build's folder can be deleted.
PlacedPackage place(const Package* package, const BuildLayout& layout) {
  if (package == nullptr) {
    return {};
  }
  const bool has_later_copy = package->origin == Origin::nvidia && package->libraries.empty();
  switch (package->origin) {
    case Origin::conda:
      return {*package, layout.in_tools("")};
    case Origin::pip:
      return {*package, site_packages(layout)};
    default:
      return {*package,
              has_later_copy
                  ? layout.in_folder(fmt::format("{}-{}", package->name, package->version))
                  : install::root_of(*package, {.prefix = layout.context.request.prefix})};
  }
}

// conda and pip have CUDA's libraries, but a build needs a whole toolkit.
Package whole_toolkit(const Version& cuda, const Context& context) {
  for (const Package& package : context.request.supplied) {
    if (package.role == Package::Role::toolkit) {
      return package;
    }
  }
  for (const Component& installed : context.machine.toolkits) {
    if (installed.version.starts_with(cuda)) {
      return {.origin = Origin::system,
              .name = "cuda",
              .version = installed.version,
              .folder = "lib64",
              .path = installed.path};
    }
  }
  for (const Package& package : context.facts.packages) {
    if (package.origin == Origin::nvidia && package.role == Package::Role::toolkit &&
        !package.platform.is_windows() && package.cuda == cuda) {
      return package;
    }
  }
  const facts::Download runfile = context.facts.building().download("cuda", cuda);
  return {
      .origin = Origin::nvidia,
      .name = "cuda",
      .version = runfile.version,
      .folder = "lib64",
      .file = runfile.url.empty() ? fmt::format("cuda_{}_linux.run", cuda) : file_name(runfile.url),
      .url = runfile.url,
      .sha256 = runfile.sha256};
}

// Remote workers bring their own memory, and Bazel its own default for them.
int jobs_for(const BuildOptions& options, const facts::Building& building) {
  if (options.jobs > 0 || options.processors == 0 || !options.remote_executor.empty()) {
    return options.jobs;
  }
  const auto most = static_cast<uint64_t>(options.processors);
  const uint64_t fit = options.memory == 0 ? most : options.memory / building.memory_per_job;
  return static_cast<int>(std::clamp<uint64_t>(fit, 1, most));
}

// A GPU build keeps to AVX, as the published wheels do.
std::string tuning(const BuildLayout& layout) {
  if (!layout.options.march.empty()) {
    return "-march=" + layout.options.march;
  }
  if (!layout.source.cuda.known() && layout.options.for_this_cpu) {
    return "-march=native";
  }
  const Strings& features = layout.context.machine.host.cpu_features;
  return features.empty() || has(features, "avx") ? "-mavx" : "-march=x86-64";
}

Strings traits_of(const BuildLayout& layout) {
  const BuildOptions& options = layout.options;
  const bool over_http = options.remote_cache.starts_with("http");
  Strings traits;
  for (const auto& [holds, trait] :
       {std::pair{layout.source.cuda.known(), "gpu"},
        std::pair{!layout.tensorrt.root.empty(), "tensorrt"},
        std::pair{!layout.nccl.root.empty(), "nccl"},
        std::pair{layout.compiler.name == "clang", "clang"},
        std::pair{layout.compiler.origin == resolve::Tool::Origin::user, "own-compiler"},
        std::pair{layout.compiler.origin == resolve::Tool::Origin::conda, "conda-compiler"},
        std::pair{options.no_xla, "no-xla"}, std::pair{options.mkl, "mkl"},
        std::pair{options.monolithic, "monolithic"},
        std::pair{options.memory > 0 && layout.jobs > 0, "memory"},
        std::pair{!options.disk_cache.empty(), "disk-cache"}, std::pair{over_http, "http-cache"},
        std::pair{!options.remote_cache.empty() && !over_http, "grpc-cache"},
        std::pair{!options.remote_executor.empty(), "remote-executor"}}) {
    append(traits, holds ? Strings{trait} : Strings());
  }
  return traits;
}

void add_cuda_values(const BuildLayout& layout, std::map<std::string, std::string>& values) {
  const SourceBuild& source = layout.source;
  Strings capabilities;
  Strings targets;
  for (const Version& capability : source.capabilities) {
    capabilities.push_back(capability.str());
    // The newest also gets PTX, which later GPUs can compile.
    targets.push_back((capability == source.capabilities.back() ? "compute_" : "sm_") +
                      arch_of(capability));
  }
  Strings paths{layout.toolkit.root, layout.cudnn_links()};
  Strings libraries{layout.toolkit.libraries(), layout.cudnn_links() + "/lib64"};
  for (const PlacedPackage* part : {&layout.tensorrt, &layout.nccl}) {
    if (!part->root.empty()) {
      paths.push_back(parent_path(part->headers()));
      libraries.push_back(part->libraries());
    }
  }
  // NVIDIA's packages of 10.1 and 10.2 keep cuBLAS there.
  append(paths, layout.toolkit.root.starts_with("/usr/") ? Strings{"/usr"} : Strings());
  const auto& known = layout.context.facts.building().hermetic_cuda;
  const auto full = std::ranges::find(known, source.cuda, &Version::series);
  const auto major = [](const PlacedPackage& part) {
    return std::to_string(part.package.version.major());
  };
  values.insert({{"capabilities", join(capabilities, ",")},
                 {"targets", join(targets, ",")},
                 {"cuda", source.cuda.str()},
                 {"full_cuda", (full == known.end() ? source.cuda : *full).str()},
                 {"cuda_paths", join(paths, ",")},
                 {"libraries", join(libraries, ":")},
                 {"driver_stub", layout.in_folder("stubs")},
                 {"toolkit", layout.toolkit.root},
                 {"cudnn", layout.cudnn_links()},
                 {"cudnn_major", major(layout.cudnn)},
                 {"tensorrt", layout.tensorrt.root},
                 {"tensorrt_major", major(layout.tensorrt)},
                 {"nccl", layout.nccl.root},
                 {"nccl_major", major(layout.nccl)}});
}

facts::Method filled_method(const BuildLayout& layout) {
  const BuildOptions& options = layout.options;
  std::map<std::string, std::string> values{
      {"python", layout.in_tools("bin/python")},
      {"python_version", layout.python.str()},
      {"site_packages", site_packages(layout)},
      {"compiler", layout.compiler.path},
      {"compiler_version", layout.compiler.version.str()},
      {"binutils", layout.in_tools(kCondaHost) + "/bin"},
      {"tuning", tuning(layout)},
      {"jobs", std::to_string(layout.jobs)},
      {"memory", std::to_string((options.memory >> 20U) * 3 / 4)},  // the rest is for Bazel
      {"disk_cache", options.disk_cache},
      {"remote_cache", options.remote_cache},
      {"remote_executor", options.remote_executor}};
  add_cuda_values(layout, values);
  const auto fill = [&](std::string& text) {
    for (const auto& name : capture_all(text, R"(\{(\w+)\})")) {
      if (const auto value = values.find(name); value != values.end()) {
        text = replace_all(text, fmt::format("{{{}}}", name), value->second);
      }
    }
  };
  facts::Method method = layout.context.facts.building().method(layout.source, traits_of(layout));
  for (auto& [name, answer] : method.answers) {
    fill(answer);
  }
  std::ranges::for_each(method.flags, fill);
  std::ranges::for_each(method.conda, fill);
  std::erase_if(method.unset, [&](const auto& name) { return method.answers.contains(name); });
  return method;
}

}  // namespace

std::string arch_of(const Version& capability) {
  return fmt::format("{}{}", capability.major(), capability.minor());
}

std::string PlacedPackage::libraries() const {
  return normal_path(join_path(root, package.folder));
}

std::string PlacedPackage::headers() const {
  const std::string above = parent_path(libraries());
  return join_path(libraries().ends_with("-linux-gnu") ? parent_path(above) : above, "include");
}

BuildLayout::BuildLayout(const Candidate& candidate, const SourceBuild& build,
                         const Context& around)
    : context(around),
      options(around.request.building),
      source(build),
      version(options.checkout.path.empty() ? candidate.version() : options.checkout.version),
      python(around.request.existing ? around.request.existing->version.series()
                                     : candidate.pythons().back()),
      compiler(resolve::choose_compiler(build, around)),
      bazel(resolve::choose_bazel(build, around)),
      tree(options.checkout.path.empty() ? in_folder("tensorflow-" + version.str())
                                         : options.checkout.path),
      jobs(jobs_for(options, around.facts.building())) {
  if (compiler.origin == resolve::Tool::Origin::conda) {
    // Bazel holds headers to the compiler's real path, so this must be no link.
    compiler.path =
        in_tools(compiler.name == "gcc" ? fmt::format("bin/{}-gcc", kCondaHost)
                                        : fmt::format("bin/clang-{}", compiler.version.major()));
  } else if (compiler.path.empty()) {
    compiler.path = "/usr/bin/" + compiler.name;
  }
  if (bazel.path.empty()) {
    bazel.path = bazel.origin == resolve::Tool::Origin::conda
                     ? in_tools("bin/bazel")
                     : in_folder(fmt::format("bazel-{}/bin/bazel", bazel.version));
  }
  if (source.cuda.known() && !context.facts.building().method(source, {}).hermetic) {
    const Package whole = whole_toolkit(source.cuda, context);
    toolkit = place(&whole, *this);
    cudnn = place(candidate.cudnn, *this);
    tensorrt = place(candidate.tensorrt, *this);
    if (candidate.nccl != nullptr && candidate.nccl->origin != Origin::pip) {
      nccl = place(candidate.nccl, *this);
    }
  }
  method = filled_method(*this);
}

std::string BuildLayout::in_folder(std::string_view name) const {
  return join_path(options.folder, name);
}

std::string BuildLayout::in_tools(std::string_view name) const {
  return normal_path(join_path(in_folder("tools"), name));
}

std::string BuildLayout::cudnn_links() const {
  return in_folder("cudnn-" + cudnn.package.version.str());
}

Step BuildLayout::step(Step::Stage stage, std::string why, Strings argv) const {
  action::Run run{std::move(argv), environment()};
  if (stage > Step::Stage::prepare) {
    run.unset = method.unset;
  }
  if (stage >= Step::Stage::configure) {
    run.env.insert(method.answers.begin(), method.answers.end());
    run.directory = tree;
  }
  return {std::move(why), run, stage};
}

std::map<std::string, std::string> BuildLayout::environment() const {
  // Without the user's own folders, which may hold ccache, another Python or another Bazel.
  Strings path{in_folder("bin"), in_tools("bin")};
  add_once(path, parent_path(bazel.path));
  append(path, compiler.origin == resolve::Tool::Origin::conda
                   ? Strings{in_tools(kCondaHost) + "/bin"}
                   : Strings());
  add_once(path, std::string("/usr/bin"));
  add_once(path, std::string("/bin"));
  return {{"PATH", join(path, ":")}, {"TMPDIR", BuildPlan{.folder = options.folder}.scratch()}};
}

std::vector<const PlacedPackage*> BuildLayout::parts() const {
  std::vector<const PlacedPackage*> used{&toolkit, &cudnn, &tensorrt, &nccl};
  std::erase_if(used, [](const PlacedPackage* part) { return part->root.empty(); });
  return used;
}

bool BuildLayout::uses_nvcc() const {
  return source.cuda.known() && (compiler.name == "gcc" || method.uses_nvcc);
}

}  // namespace gpuready::source_build
