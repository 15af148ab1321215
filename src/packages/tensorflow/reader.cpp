#include "packages/tensorflow/reader.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "facts/cuda_clues.hpp"
#include "facts/nvidia_needs.hpp"
#include "packages/tensorflow/reader_trace.hpp"
#include "packages/tensorflow/reader_wheel.hpp"
#include "packages/tensorflow/tensorrt_sign.hpp"

namespace gpuready::packages::tensorflow {
namespace {

using probe::Distribution;
using probe::Installation;

facts::CudaClues read_headers(const root::Root& root, const std::string& package) {
  facts::CudaClues clues;
  for (const char* header : kCudaHeaders) {
    facts::read_defines(root.text(package + "/include/" + header), clues);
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
  // On Windows no name tells them apart, and few people build their own.
  if (build.platform.is_windows()) {
    return true;
  }
  build.self_built = file.ends_with(".whl");
  build.wheel_file = build.self_built && distribution.root->is_file(file) ? file : "";
  return !build.self_built && build.distribution == "tensorflow-gpu";
}

bool has_tensorrt(const Distribution& distribution) {
  return std::ranges::any_of(distribution.recorded_libraries(), [&](const auto& library) {
    const auto search = [](const auto& file) {
      RangeStream whole(*file, 0, file->size());
      return calls_tensorrt(whole);
    };
    return may_call_tensorrt(library.first) &&
           distribution.root->open(library.first).and_then(search).value_or(false);
  });
}

Result<Build> read_installed(const Installation& installation, const GpuPackage& tensorflow,
                             const std::string& package) {
  const std::string name = probe::owning_distribution(installation, tensorflow, package);
  if (name.empty()) {
    return fail("{} has no dist-info folder to give its version", package);
  }
  const Distribution& distribution = installation.distributions.at(name);
  const facts::Facts& facts = installation.facts;
  Build build{.package = tensorflow,
              .distribution = name,
              .version = distribution.version,
              .platform = installation.target.platform};
  const facts::Behaviour behaviour = facts.behaviour(build);
  facts::describe_requirements(build, distribution.requirement_lines(),
                               installation.interpreter.python.version);
  read_wheel_tags(distribution, build);
  // Source builds and conda's have their own choice of instructions.
  const bool published = read_origin(distribution, build);
  if (published) {
    build.cpu_features = behaviour.cpu_features;
  }
  TRY_ASSIGN(const std::string info, installation.root.read(join_path(package, kBuildInfo)));
  const std::string has_cuda = capture(info, R"(is_cuda_build\W+(True|False))");
  if (has_cuda.empty()) {
    return fail("{} does not say whether this is a CUDA build", join_path(package, kBuildInfo));
  }
  if (has_cuda == "False") {
    return build;
  }
  facts::CudaClues clues = read_headers(installation.root, package);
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

class Reader final : public probe::PackageReader {
 public:
  // From 1.15 to 2.1, `tensorflow` only forwards to `tensorflow_core`.
  [[nodiscard]] std::string real_folder(const root::Root& root,
                                        const std::string& found) const override {
    const bool forwards =
        !root.exists(join_path(found, kBuildInfo)) && root.is_directory(found + "_core/python");
    return forwards ? found + "_core" : found;
  }

  void read_build(const Installation& installation, const GpuPackage& package,
                  Environment& environment) const override {
    if (auto build = read_installed(installation, package, environment.framework_path)) {
      environment.build = std::move(*build);
    } else {
      environment.problem = build.error().message;
    }
  }

  Strings trace(const Installation& installation, Build& build, probe::KernelReading& kernels,
                Environment& environment) const override {
    return trace_libraries(installation, build, kernels, environment);
  }

  Strings trace_dlls(const Installation& installation, Build& build,
                     Environment& environment) const override {
    return trace_windows_libraries(installation, build, environment);
  }

  void check_files(const Installation& installation, const Build& build,
                   Environment& environment) const override {
    for (const auto& [dependency, distribution] : installation.distributions) {
      Build other;
      if (build.requirements.contains(dependency)) {
        facts::describe_requirements(other, distribution.requirement_lines(),
                                     environment.python.version);
      }
      if (other.requirements.contains("numpy")) {
        environment.numpy_wanted_by[dependency] = other.requirements.at("numpy");
      }
    }
    probe::find_missing_imports(installation, build, installation.facts.behaviour(build).imports,
                                environment);
    const Distribution& own = installation.distributions.at(build.distribution);
    environment.damaged_files = damaged_libraries(own, environment.framework_path);
    append(environment.damaged_files, missing_sources(own, environment.framework_path));
  }

  [[nodiscard]] std::optional<Result<facts::Release>> read_wheel(
      const std::string& path, const GpuPackage& package,
      const facts::Facts& facts) const override {
    return measure_wheel(path, package, facts);
  }
};

}  // namespace

std::shared_ptr<const PackageHook> reader() {
  return std::make_shared<Reader>();
}

}  // namespace gpuready::packages::tensorflow
