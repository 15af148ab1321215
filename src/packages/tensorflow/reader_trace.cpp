#include "packages/tensorflow/reader_trace.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "probe/environment/dll_tracer.hpp"

namespace gpuready::packages::tensorflow {
namespace {

using loader::Object;
using probe::Installation;
using probe::Tracer;
using Need = Library::Need;
using State = Library::State;

// The extension modules through which an import loads its libraries, in order. The last is always
// there in a whole installation.
Strings entry_modules(const root::Root& root, const std::string& folder) {
  Strings modules = root.find(folder + "/python/platform", R"(^_pywrap_cpu_feature_guard\.so$)");
  modules.push_back(folder + "/python/_pywrap_tensorflow_internal.so");
  return modules;
}

void open_gpu_libraries(Tracer& tracer, const Object& opener, const Build& build,
                        const facts::Behaviour& behaviour) {
  tracer.open("libcuda.so.1", opener, Need::to_list_gpu);
  if (behaviour.needs_nvml) {
    tracer.open("libnvidia-ml.so.1", opener, Need::to_list_gpu);
  }
  for (const auto& component : behaviour.opens) {
    if (const auto soname = build.sonames.find(component); soname != build.sonames.end()) {
      tracer.open(soname->second, opener, Need::to_list_gpu);
    }
  }
  tracer.open_cudnn_parts(os::value_of(build.sonames, "cudnn"));
}

void open_gpu_dlls(probe::DllTracer& tracer, const Object& opener, const Build& build,
                   const facts::Facts& facts) {
  tracer.open("nvcuda.dll", opener, Need::to_list_gpu);
  for (const auto& component : facts.behaviour(build).opens) {
    const std::string name = os::value_of(build.sonames, component);
    const Object* object = name.empty() ? nullptr : &tracer.open(name, opener, Need::to_list_gpu);
    if (const auto* layout = facts.cudnn_layout(build.cudnn.major());
        component == "cudnn" && object != nullptr && object->in_process && layout != nullptr) {
      tracer.open_cudnn_parts(*object, *layout);
    }
  }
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
std::optional<Library> tensorrt_failure(const Installation& installation,
                                        const Environment& environment, const Build& build,
                                        const facts::Behaviour& behaviour) {
  if (!build.sonames.contains("nvinfer")) {
    return std::nullopt;
  }
  std::vector<Library> libraries;
  Tracer tracer(installation, libraries);
  const auto binaries =
      tracer.import(entry_modules(installation.root, environment.framework_path), build.package);
  for (const auto& soname : tensorrt_sonames(build)) {
    const Object& object =
        tracer.open(soname, opener_among(binaries, behaviour), Need::for_tensorrt);
    const auto failed = std::ranges::find_if(libraries, [](const Library& library) {
      return library.need == Need::for_tensorrt && library.state != State::loaded;
    });
    if (failed == libraries.end()) {
      continue;
    }
    Library library = probe::library_of(installation.root, object);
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

}  // namespace

Strings trace_libraries(const Installation& installation, const Build& build,
                        probe::KernelReading& kernels, Environment& environment) {
  const facts::Behaviour behaviour = installation.facts.behaviour(build);
  Tracer tracer(installation, environment.libraries);
  const auto binaries =
      tracer.import(entry_modules(installation.root, environment.framework_path), build.package);
  // With one of its own binaries unreadable, there is no telling where it would look.
  const bool whole = std::ranges::none_of(environment.libraries, [&](const Library& library) {
    return matches(library.soname, build.package->layout.kernel_files);
  });
  Strings paths;
  if (whole) {
    std::ranges::transform(binaries, std::back_inserter(paths), &Object::path);
  }
  if (build.has_cuda && !paths.empty()) {
    kernels.start_own(paths);
    const Object& opener = opener_among(binaries, behaviour);
    if (auto failure = tensorrt_failure(installation, environment, build, behaviour)) {
      environment.libraries.push_back(std::move(*failure));
    } else {
      for (const auto& soname : tensorrt_sonames(build)) {
        tracer.open(soname, opener, Need::for_tensorrt);
      }
    }
    open_gpu_libraries(tracer, opener, build, behaviour);
  }
  return paths;
}

Strings trace_windows_libraries(const Installation& installation, const Build& build,
                                Environment& environment) {
  const std::string& folder = environment.framework_path;
  probe::DllTracer tracer(installation, environment.libraries);
  // It first asks ctypes for the Visual C++ runtime.
  for (const auto& name :
       capture_all(installation.root.text(join_path(folder, kBuildInfo)), R"((msvcp\w+\.dll))")) {
    tracer.import(name);
  }
  const Object& entry = tracer.import(folder + "/python/_pywrap_tensorflow_internal.pyd");
  if (entry.state != State::loaded) {
    return {};
  }
  if (build.has_cuda) {
    open_gpu_dlls(tracer, entry, build, installation.facts);
  }
  return {entry.path};
}

}  // namespace gpuready::packages::tensorflow
