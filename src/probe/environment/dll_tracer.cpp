#include "probe/environment/dll_tracer.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "facts/sonames.hpp"
#include "probe/host/library_versions.hpp"

namespace gpuready::probe {
namespace {

using loader::DllSearch;

loader::DllPlaces places_of(const root::Target& target, const loader::SystemPaths& system,
                            const std::string& program) {
  return {.system = system.windows,
          .program = parent_path(program),
          .current = target.working_folder,
          .path = os::paths_in(target.variables, "PATH")};
}

loader::DllPlaces places_of(const Installation& installation, const Strings& added) {
  const Interpreter& interpreter = installation.interpreter;
  loader::DllPlaces places = places_of(installation.target.with(interpreter.variables),
                                       installation.system, interpreter.program);
  places.packaged = interpreter.python.packaged;
  // conda patches its Python.
  if (installation.root.is_directory(join_path(places.program, "Library"))) {
    for (const auto& name :
         words("Library/mingw-w64/bin Library/usr/bin Library/bin Scripts bin")) {
      places.added.push_back(join_path(places.program, name));
    }
  }
  append(places.added, added);
  return places;
}

}  // namespace

DllTracer::DllTracer(const Installation& installation, std::vector<Library>& libraries,
                     const Strings& added)
    : root_(installation.root),
      map_(root_, places_of(installation, added)),
      recorder_(root_, installation.facts.gpu_packages, libraries),
      pythons_(installation.interpreter.python.version >= Version(3, 8) ? DllSearch::restricted
                                                                        : DllSearch::altered),
      program_(*map_.open(installation.interpreter.program, DllSearch::standard).object) {
  for (const auto& path : os::paths_in(installation.interpreter.variables, "GPUREADY_PRELOAD")) {
    map_.open(path, pythons_, &program_);
  }
}

const loader::Object& DllTracer::import(const std::string& name) {
  return open(name, program_, Library::Need::to_import, pythons_);
}

const loader::Object& DllTracer::open(const std::string& name, const loader::Object& caller,
                                      Library::Need need, DllSearch search) {
  const loader::Opened opened = map_.open(name, search, &caller);
  recorder_.record(opened, need, [&](const std::string& it) { return map_.find_loaded(it); });
  recorder_.record(*opened.object, need);
  if (opened.object->in_process && traced_.insert(opened.object).second) {
    for (const auto& later : opened.object->pe.delay_imports) {
      // Others, such as NVRTC, may serve only features that the package does not use.
      if (matches(later, "(?i)^(zlibwapi|cublas|cudnn)")) {
        open(later, *opened.object, Library::Need::to_compute);
      }
    }
  }
  return *opened.object;
}

void DllTracer::open_cudnn_parts(const loader::Object& cudnn, const facts::CudnnLayout& layout) {
  if (layout.wants_zlibwapi(library_version(root_, cudnn.path))) {
    open("zlibwapi.dll", cudnn, Library::Need::to_compute);
  }
  for (const auto& part : layout.parts) {
    open(facts::soname_of(part, std::to_string(layout.major), kWindows), cudnn,
         Library::Need::to_compute);
  }
}

Library find_driver_dll(const root::Target& target, const loader::SystemPaths& system,
                        const std::string& name) {
  loader::DllPlaces places = places_of(target, system, os::own_executable());
  // Drivers before the DCH kind keep NVML there.
  places.path.push_back(target.variable("PROGRAMFILES") + "/NVIDIA Corporation/NVSMI");
  return library_of(*target.root,
                    *loader::DllMap(*target.root, places).open(name, DllSearch::standard).object);
}

}  // namespace gpuready::probe
