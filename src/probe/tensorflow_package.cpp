#include "probe/tensorflow_package.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "facts/cuda_clues.hpp"
#include "facts/nvidia_needs.hpp"
#include "os/files.hpp"
#include "probe/distributions.hpp"
#include "probe/tensorrt_sign.hpp"

namespace gpuready::probe {
namespace {

// Several distributions install the same files, and the last one installed wins.
std::string owning_distribution(const std::map<std::string, Distribution>& distributions,
                                const std::string& package) {
  Strings claimants;
  for (const auto& [name, distribution] : distributions) {
    if (matches(name, "^((intel|nvidia)-)?(tensorflow|tf-nightly)(-(cpu|gpu|intel|rocm))?$") &&
        parent_path(distribution.metadata_folder) == parent_path(package)) {
      claimants.push_back(name);
    }
  }
  // A lone claimant is never compared, which spares reading its long RECORD.
  const auto best = std::ranges::max_element(claimants, {}, [&](const std::string& name) {
    return std::pair(distributions.at(name).credibility(), name);
  });
  return best == claimants.end() ? "" : *best;
}

facts::CudaClues read_headers(const std::string& package) {
  facts::CudaClues clues;
  for (const char* header : kCudaHeaders) {
    facts::read_defines(os::read_text_or_empty(package + "/include/" + header), clues);
  }
  return clues;
}

// Whether it is one of TensorFlow's own wheels. Old ones say manylinux only in their file's name.
bool read_origin(const Distribution& distribution, Build& build) {
  const std::string file = distribution.installed_from();
  if (contains(distribution.read("WHEEL") + file_name(file), "manylinux")) {
    return true;
  }
  if (distribution.read("INSTALLER") == "conda") {
    return false;
  }
  if (build.platform
          .is_windows()) {  // no name tells them apart there, and few people build their own
    return true;
  }
  build.self_built = file.ends_with(".whl");
  build.wheel_file = build.self_built && os::is_file(file) ? file : "";
  return !build.self_built && build.distribution == "tensorflow-gpu";
}

bool has_tensorrt(const Distribution& distribution) {
  return std::ranges::any_of(distribution.recorded_libraries(), [](const auto& library) {
    const auto search = [](const auto& file) {
      RangeStream whole(*file, 0, file->size());
      return calls_tensorrt(whole);
    };
    return may_call_tensorrt(library.first) &&
           os::open_file(library.first).and_then(search).value_or(false);
  });
}

Result<Build> read_build(const std::string& package, const std::string& name,
                         const Distribution& distribution, const Version& python,
                         const facts::Facts& facts) {
  Build build{.package = facts.gpu_package(kTensorFlow),
              .distribution = name,
              .version = distribution.version,
              .platform = kThisPlatform};
  const facts::Behaviour behaviour = facts.behaviour(build);
  facts::describe_requirements(build, distribution.requirement_lines(), python);
  read_wheel_tags(distribution, build);
  // Source builds and conda's have their own choice of instructions.
  const bool published = read_origin(distribution, build);
  if (published) {
    build.cpu_features = behaviour.cpu_features;
  }
  TRY_ASSIGN(const std::string info, os::read_file(join_path(package, kBuildInfo)));
  const std::string has_cuda = capture(info, R"(is_cuda_build\W+(True|False))");
  if (has_cuda.empty()) {
    return fail("{} does not say whether this is a CUDA build", join_path(package, kBuildInfo));
  }
  if (has_cuda == "False") {
    return build;
  }
  facts::CudaClues clues = read_headers(package);
  // Slim images often delete the headers, and the oldest wheels have none.
  if (const facts::Release* release = facts.release(build);
      release != nullptr && (published || release->clues.defines.empty())) {
    clues.defines.insert(release->clues.defines.begin(), release->clues.defines.end());
    clues = {clues.defines, release->clues.linked, release->clues.optional,
             release->clues.tensorrt};
  }
  facts::describe_cuda(build, clues, published ? behaviour : facts::Behaviour());
  if (!build.cuda.known()) {
    return fail("{} has no cuda_config.h to say which CUDA it needs", package);
  }
  if (!published && may_hide_tensorrt(build, clues, facts) && has_tensorrt(distribution)) {
    assume_tensorrt(build, facts);
  }
  return build;
}

void find_imports(const PythonReport& report, const std::string& working_directory,
                  const Build& build, const facts::Facts& facts, Environment& environment) {
  for (const auto& [package, module] : facts.behaviour(build).imports) {
    if (!build.requirements.contains(package)) {
      continue;
    }
    std::string installed;
    for (const auto& folder : report.import_path) {
      installed = installed.empty() ? importable_in(folder, module) : installed;
    }
    const std::string local = importable_in(working_directory, module);
    if (installed.empty() && local.empty()) {
      environment.missing_imports.push_back(package);
    } else if (local.ends_with(".py") && !installed.ends_with(".py")) {
      // A script cannot be a copy of a whole package, so it is the user's own.
      environment.shadowing_path = local;
    }
  }
}

}  // namespace

void read_tensorflow(const Installation& installation, const facts::Facts& facts,
                     Environment& environment) {
  const PythonReport& report = installation.report;
  const auto& distributions = installation.distributions;
  const std::string name = owning_distribution(distributions, environment.framework_path);
  if (name.empty()) {
    environment.problem =
        environment.framework_path + " has no dist-info folder to give its version";
    return;
  }
  auto build = read_build(environment.framework_path, name, distributions.at(name),
                          report.python.version, facts);
  if (!build) {
    environment.problem = build.error().message;
    return;
  }
  environment.build = std::move(*build);
}

void read_tensorflow_imports(const Installation& installation, const facts::Facts& facts,
                             Environment& environment) {
  if (environment.framework != kTensorFlow || !environment.build) {
    return;
  }
  const Build& build = *environment.build;
  const PythonReport& report = installation.report;
  const auto& distributions = installation.distributions;
  for (const auto& [dependency, distribution] : distributions) {
    Build other;
    if (build.requirements.contains(dependency)) {
      facts::describe_requirements(other, distribution.requirement_lines(), report.python.version);
    }
    if (other.requirements.contains("numpy")) {
      environment.numpy_wanted_by[dependency] = other.requirements.at("numpy");
    }
  }
  find_imports(report, installation.working_directory, build, facts, environment);
  // An editable install is on no folder of the import path.
  std::erase_if(environment.missing_imports, [&](const std::string& package) {
    return distributions.contains(package) &&
           contains(distributions.at(package).read("direct_url.json"), "editable");
  });
  const Distribution& own = distributions.at(build.distribution);
  environment.damaged_files = damaged_libraries(own, environment.framework_path);
  append(environment.damaged_files, missing_sources(own, environment.framework_path));
}

Strings entry_modules(const std::string& framework_path) {
  if (kOnWindows) {
    return {framework_path + "/python/_pywrap_tensorflow_internal.pyd"};
  }
  Strings modules = os::find_in_directory(framework_path + "/python/platform",
                                          R"(^_pywrap_cpu_feature_guard\.so$)");
  modules.push_back(framework_path + "/python/_pywrap_tensorflow_internal.so");
  return modules;
}

bool is_framework_binary(std::string_view name) {
  return matches(name, R"(^(libtensorflow_\w+|_pywrap_tensorflow_internal)\.(so|pyd))");
}

}  // namespace gpuready::probe
