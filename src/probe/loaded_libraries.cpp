#include "probe/loaded_libraries.hpp"

#include "base/path.hpp"
#include "os/files.hpp"
#include "probe/jax_package.hpp"
#include "probe/ledger.hpp"
#include "probe/library_files.hpp"
#include "probe/tensorflow_package.hpp"
#include "probe/torch_package.hpp"

namespace gpuready::probe {
namespace {

using loader::Object;
using Need = Library::Need;
using State = Library::State;

void open_gpu_libraries(Tracer& tracer, const Object& opener, const Build& build,
                        const facts::Behaviour& behaviour, const facts::Facts& facts) {
  tracer.open("libcuda.so.1", opener, Need::to_list_gpu);
  if (behaviour.needs_nvml) {
    tracer.open("libnvidia-ml.so.1", opener, Need::to_list_gpu);
  }
  for (const auto& component : behaviour.opens) {
    if (const auto soname = build.sonames.find(component); soname != build.sonames.end()) {
      tracer.open(soname->second, opener, Need::to_list_gpu);
    }
  }
  tracer.open_cudnn_parts(os::value_of(build.sonames, "cudnn"), facts);
}

// A monolithic build has a single binary.
const Object& opener_among(const std::vector<const Object*>& binaries,
                           const facts::Behaviour& behaviour) {
  const auto opener = std::ranges::find_if(binaries, [&](const Object* binary) {
    return file_name(binary->path).starts_with(behaviour.opener);
  });
  return opener != binaries.end() ? **opener : *binaries.front();
}

Strings tensorrt_sonames(const Build& build) {
  Strings sonames;
  for (const auto& [component, soname] : build.sonames) {
    if (component.starts_with("nvinfer")) {
      sonames.push_back(soname);
    }
  }
  return sonames;
}

// TensorFlow tries TensorRT before it has opened any of CUDA, and carries on if that fails. So
// it is tried apart: what TensorRT cannot find, TensorFlow may.
std::optional<Library> tensorrt_failure(const PythonReport& report,
                                        const loader::SystemPaths& system,
                                        const Environment& environment, const Build& build,
                                        const facts::Behaviour& behaviour) {
  if (!build.sonames.contains("nvinfer")) {
    return std::nullopt;
  }
  std::vector<Library> libraries;
  Tracer tracer(report, system, libraries);
  const auto binaries =
      tracer.import(entry_modules(environment.framework_path), is_framework_binary);
  for (const auto& soname : tensorrt_sonames(build)) {
    const Object& object =
        tracer.open(soname, opener_among(binaries, behaviour), Need::for_tensorrt);
    const auto failed = std::ranges::find_if(libraries, [](const Library& library) {
      return library.need == Need::for_tensorrt && library.state != State::loaded;
    });
    if (failed == libraries.end()) {
      continue;
    }
    Library library = library_of(object);
    library.need = Need::for_tensorrt;
    if (library.state == State::loaded) {
      library.state = State::incompatible;
      library.problem = fmt::format("it needs {}, which {}", failed->soname,
                                    failed->path.empty() ? "it cannot find" : "cannot be loaded");
    }
    return library;
  }
  return std::nullopt;
}

Strings trace_tensorflow(const PythonReport& report, const loader::SystemPaths& system,
                         const facts::Facts& facts, Tracer& tracer, KernelReading& kernels,
                         Environment& environment) {
  if (!environment.build) {
    return {};
  }
  const Build& build = *environment.build;
  const facts::Behaviour behaviour = facts.behaviour(build);
  const auto binaries =
      tracer.import(entry_modules(environment.framework_path), is_framework_binary);
  // With one of its own binaries unreadable, there is no telling where it would look.
  const bool whole = std::ranges::none_of(environment.libraries, [](const Library& library) {
    return is_framework_binary(library.soname);
  });
  Strings paths;
  if (whole) {
    std::ranges::transform(binaries, std::back_inserter(paths), &Object::path);
  }
  if (build.has_cuda && !paths.empty()) {
    kernels.start_framework(paths);
    const Object& opener = opener_among(binaries, behaviour);
    if (auto failure = tensorrt_failure(report, system, environment, build, behaviour)) {
      environment.libraries.push_back(std::move(*failure));
    } else {
      for (const auto& soname : tensorrt_sonames(build)) {
        tracer.open(soname, opener, Need::for_tensorrt);
      }
    }
    open_gpu_libraries(tracer, opener, build, behaviour, facts);
  }
  return paths;
}

}  // namespace

Strings trace_libraries(const PythonReport& report, const loader::SystemPaths& system,
                        const facts::Facts& facts, KernelReading& kernels,
                        Environment& environment) {
  if (!environment.build) {
    return {};
  }
  Tracer tracer(report, system, environment.libraries);
  Strings paths;
  if (environment.framework == kTensorFlow) {
    paths = trace_tensorflow(report, system, facts, tracer, kernels, environment);
  } else {
    paths = (environment.framework == kTorch ? trace_torch : trace_jax)(report, facts, tracer,
                                                                        environment);
  }
  kernels.start_libraries(environment);
  Strings folders = os::find_in_directory(parent_path(environment.framework_path) + "/nvidia", ".");
  append(folders,
         {report.python.prefix, report.python.prefix + "/" + std::string(kPrivateLibraries)});
  for (auto& folder : folders) {
    folder += "/lib";
  }
  append(folders,
         os::find_in_directory(parent_path(environment.framework_path), R"(^tensorrt\w*$)"));
  const Strings files = find_library_files(folders, report.variables_at_start, system);
  for (Library& library : environment.libraries) {
    if (!library.component.empty()) {
      library.version = library.path.empty() ? Version() : library_version(library.path);
      note_other_copies(files, library);
    }
  }
  // Most people have no TensorRT, and want none.
  std::erase_if(environment.libraries, [&](const Library& library) {
    return library.need == Need::for_tensorrt && library.state == State::missing &&
           library.other_copies.empty() && library.other_sonames.empty() &&
           !environment.wants_tensorrt;
  });
  return paths;
}

}  // namespace gpuready::probe
