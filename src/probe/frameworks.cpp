#include "probe/frameworks.hpp"

#include "base/path.hpp"
#include "os/files.hpp"
#include "probe/jax_package.hpp"
#include "probe/loaded_dlls.hpp"
#include "probe/loaded_libraries.hpp"
#include "probe/tensorflow_package.hpp"
#include "probe/torch_package.hpp"

namespace gpuready::probe {
namespace {

using Reader = void (*)(const Installation&, const facts::Facts&, Environment&);

constexpr std::array<std::pair<const char*, Reader>, 3> kReaders{
    {{kTensorFlow, read_tensorflow}, {kTorch, read_torch}, {kJax, read_jax}}};

// The packages for each CUDA write the same files, and the last one installed wins.
std::optional<SharedPackage> owner_of(const std::string& component,
                                      const Installation& installation) {
  Strings claimants;
  for (const auto& [name, distribution] : installation.distributions) {
    if (name.starts_with(fmt::format("nvidia-{}-cu", component))) {
      claimants.push_back(name);
    }
  }
  const auto best = std::ranges::max_element(claimants, {}, [&](const std::string& name) {
    return installation.distributions.at(name).credibility();
  });
  if (best == claimants.end()) {
    return std::nullopt;
  }
  return SharedPackage{component, *best, installation.distributions.at(*best).version};
}

bool asks_for(const Environment& environment, const SharedPackage& package) {
  if (!environment.build) {
    return false;
  }
  const auto wanted = environment.build->cuda_packages.find(package.name);
  return wanted != environment.build->cuda_packages.end() && wanted->second.allows(package.version);
}

void note_shared_packages(const Installation& installation, std::vector<Environment>& all) {
  for (const char* component : {"cudnn", "nccl"}) {
    const auto owner = owner_of(component, installation);
    for (size_t index = 0; owner && index < all.size(); ++index) {
      SharedPackage& package = all[index].shared.emplace_back(*owner);
      for (size_t other = 0; other < all.size(); ++other) {
        if (other != index && asks_for(all[other], package)) {
          package.brought_by = all[other].framework;
        }
      }
    }
  }
}

}  // namespace

std::vector<Traced> trace_frameworks(const Installation& installation, const Environment& blank,
                                     const Options& options, const loader::SystemPaths& system,
                                     const facts::Facts& facts) {
  std::vector<Environment> installed;
  Environment absent = blank;
  absent.framework = options.framework;
  for (const auto& [name, read] : kReaders) {
    Environment environment = blank;
    environment.framework = name;
    find_framework(installation, environment);
    if (!environment.framework_path.empty()) {
      read(installation, facts, environment);
      installed.push_back(std::move(environment));
    } else if (absent.shadowing_path.empty() &&
               (options.framework.empty() || options.framework == name)) {
      absent.shadowing_path = environment.shadowing_path;
    }
  }
  note_shared_packages(installation, installed);
  std::ranges::stable_partition(
      installed, [](const Environment& it) { return !it.build || it.build->has_cuda; });
  std::vector<Traced> traced;
  for (Environment& environment : installed) {
    if (options.framework.empty() || options.framework == environment.framework) {
      Traced& it = traced.emplace_back(Traced{.environment = std::move(environment)});
      it.xla_tools = XlaToolSearch(installation.report, facts, options, it.environment);
      if constexpr (kOnWindows) {
        it.binaries = trace_dlls(installation.report, facts, it.environment);
      } else {
        it.binaries =
            trace_libraries(installation.report, system, facts, it.kernels, it.environment);
      }
    }
  }
  return traced.empty() ? std::vector<Traced>{{.environment = absent}} : traced;
}

Strings framework_binaries(const Environment& environment) {
  const std::string& package = environment.framework_path;
  if (environment.framework == kJax && environment.build) {
    const std::string binary = jax_binary(package, *environment.build);
    return os::is_file(binary) ? Strings{binary} : Strings();
  }
  Strings paths;
  for (const auto& folder : {package, package + "/python", package + "/lib"}) {
    for (const auto& path : os::find_in_directory(folder, R"(\.(pyd|dll|so(\.\d+)*)$)")) {
      if (is_framework_binary(file_name(path)) || is_torch_binary(file_name(path))) {
        add_once(paths, os::real_path(path));
      }
    }
  }
  return paths;
}

}  // namespace gpuready::probe
