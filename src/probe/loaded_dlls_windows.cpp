#include <set>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "facts/sonames.hpp"
#include "loader/dll_map.hpp"
#include "os/files.hpp"
#include "probe/ledger.hpp"
#include "probe/library_files.hpp"
#include "probe/loaded_dlls.hpp"
#include "probe/tensorflow_package.hpp"
#include "probe/torch_package.hpp"

namespace gpuready::probe {
namespace {

using loader::DllSearch;
using loader::Object;
using Need = Library::Need;

loader::DllPlaces places_of(const std::string& program, const os::Variables& variables) {
  return {.system = os::loader_settings(),
          .program = parent_path(program),
          .current = os::absolute_path("."),
          .path = os::paths_in(variables, "PATH")};
}

loader::DllPlaces places_of(const PythonReport& report) {
  loader::DllPlaces places = places_of(report.program, report.variables);
  places.packaged = report.python.packaged;
  if (os::is_directory(join_path(places.program, "Library"))) {  // conda patches its Python
    for (const auto& name :
         words("Library/mingw-w64/bin Library/usr/bin Library/bin Scripts bin")) {
      places.added.push_back(join_path(places.program, name));
    }
  }
  return places;
}

class DllTracer {
 public:
  DllTracer(const PythonReport& report, const loader::DllPlaces& places,
            std::vector<Library>& libraries)
      : map_(places),
        ledger_(libraries),
        pythons_(report.python.version >= Version(3, 8) ? DllSearch::restricted
                                                        : DllSearch::altered),
        program_(*map_.open(report.program, DllSearch::standard).object) {
    for (const auto& path : os::paths_in(report.variables, "GPUREADY_PRELOAD")) {
      map_.open(path, pythons_, &program_);
    }
  }

  const Object& import(const std::string& package) {
    // TensorFlow first asks ctypes for the Visual C++ runtime.
    const std::string info = os::read_text_or_empty(join_path(package, kBuildInfo));
    for (const auto& name : capture_all(info, R"((msvcp\w+\.dll))")) {
      open(name, program_, Need::to_import, pythons_);
    }
    return open(entry_modules(package).back(), program_, Need::to_import, pythons_);
  }

  // PyTorch opens every DLL of its own folder, which holds CUDA's too.
  Strings import_torch(const std::string& package) {
    Strings binaries;
    for (const auto& path : os::find_in_directory(package + "/lib", R"(\.dll$)")) {
      const Object& object = open(path, program_, Need::to_import, DllSearch::restricted);
      if (object.state == Library::State::loaded && is_torch_binary(file_name(path))) {
        open("nvcuda.dll", object, Need::to_list_gpu);
        binaries.push_back(path);
      }
    }
    return binaries;
  }

  // TensorFlow and cuDNN call LoadLibrary themselves, so Python's restrictions do not hold.
  const Object& open(const std::string& name, const Object& caller, Need need,
                     DllSearch search = DllSearch::standard) {
    const loader::Opened opened = map_.open(name, search, &caller);
    ledger_.record(opened, need, [&](const std::string& it) { return map_.find_loaded(it); });
    ledger_.record(*opened.object, need);
    if (opened.object->in_process && traced_.insert(opened.object).second) {
      for (const auto& later : opened.object->pe.delay_imports) {
        // Others, such as NVRTC, may serve only features that TensorFlow does not use.
        if (matches(later, "(?i)^(zlibwapi|cublas|cudnn)")) {
          open(later, *opened.object, Need::to_compute);
        }
      }
    }
    return *opened.object;
  }

  void open_cudnn_parts(const Object& cudnn, const facts::CudnnLayout& layout) {
    if (layout.wants_zlibwapi(library_version(cudnn.path))) {
      open("zlibwapi.dll", cudnn, Need::to_compute);
    }
    for (const auto& part : layout.parts) {
      open(facts::soname_of(part, std::to_string(layout.major), kWindows), cudnn, Need::to_compute);
    }
  }

 private:
  loader::DllMap map_;
  Ledger ledger_;
  DllSearch pythons_;
  const Object& program_;
  std::set<const Object*> traced_;
};

void open_gpu_libraries(DllTracer& tracer, const Object& opener, const Build& build,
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

}  // namespace

Strings trace_dlls(const PythonReport& report, const facts::Facts& facts,
                   Environment& environment) {
  if (!environment.build) {
    return {};
  }
  Build& build = *environment.build;
  loader::DllPlaces places = places_of(report);
  if (build.package->name == kTorch) {
    append(places.added,
           {environment.framework_path + "/lib", report.python.prefix + "/Library/bin"});
  }
  DllTracer tracer(report, places, environment.libraries);
  Strings binaries;
  if (build.package->name == kTorch) {
    binaries = tracer.import_torch(environment.framework_path);
    take_sonames(environment.libraries, build);
  } else if (build.is_tensorflow()) {
    if (const Object& entry = tracer.import(environment.framework_path);
        entry.state == Library::State::loaded) {
      binaries = {entry.path};
      if (build.has_cuda) {
        open_gpu_libraries(tracer, entry, build, facts);
      }
    }
  }
  const Strings files =
      find_library_files(other_library_folders(environment), report.variables, {});
  for (Library& library : environment.libraries) {
    if (!library.component.empty() && !library.path.empty()) {
      library.version = library_version(library.path);
    }
    note_other_copies(files, library);
  }
  return binaries;
}

Library find_driver_dll(const std::string& name) {
  const os::Variables variables = os::environment();
  loader::DllPlaces places = places_of(os::own_executable(), variables);
  // Drivers before the DCH kind keep NVML there.
  places.path.push_back(os::value_of(variables, "PROGRAMFILES") + "/NVIDIA Corporation/NVSMI");
  return library_of(*loader::DllMap(places).open(name, DllSearch::standard).object);
}

}  // namespace gpuready::probe
