#include "probe/torch_package.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "facts/nvidia_needs.hpp"
#include "facts/sonames.hpp"
#include "os/files.hpp"
#include "probe/library_files.hpp"

namespace gpuready::probe {
namespace {

using Need = Library::Need;

constexpr const char* kPreload = R"re("(\w+"[,:] *"lib[\w-]+)\.so\.\*)re";

// Each entry is a folder and the start of a file's name, as __init__.py writes them.
void preload(const Strings& entries, const Strings& import_path, const std::string& major,
             Tracer& tracer) {
  for (const auto& entry : entries) {
    const std::string folder = capture(entry, R"(^(\w+))");
    const std::string pattern = fmt::format(R"(^{}\.so\..*\d$)", capture(entry, R"(([\w-]+)$)"));
    Strings found;
    for (const auto& root : import_path) {
      for (const auto& place : {"nvidia/" + folder, "nvidia/cu" + major, folder}) {
        append(found, os::find_in_directory(fmt::format("{}/{}/lib", root, place), pattern));
      }
    }
    if (!found.empty()) {
      tracer.try_to_open(found.front(), Need::to_import);
    }
  }
}

Version cuda_in(const std::string& package) {
  return Version(capture(os::read_text_or_empty(package + "/version.py"),
                         R"((?m)^cuda\b[^=]*= *['"]([\d.]+))"));
}

// It opens a small library first. Whether that loads decides which others it then opens by path.
void load_global_needs(const std::string& package, const Strings& import_path, Tracer& tracer) {
  const std::string library = package + "/lib/libtorch_global_deps.so";
  const std::string code = os::read_text_or_empty(package + "/__init__.py");
  const std::string major = std::to_string(cuda_in(package).major());
  const Strings all = capture_all(code, kPreload);
  if (!tracer.try_to_open(library, Need::to_import)) {
    preload(all, import_path, major, tracer);
    tracer.open(library, tracer.program(), Need::to_import);
    return;
  }
  const auto parts = match_groups(code, R"re((?s)if "([^"]+)" not in _maps:(.*?)except )re");
  const loader::Object* cudart = tracer.find_loaded("libcudart.so." + major);
  if (parts && cudart != nullptr && contains(cudart->real_path, (*parts)[0])) {
    const bool takes_all = matches((*parts)[1], R"(_preload_cuda_deps\([^"])");
    preload(takes_all ? all : capture_all((*parts)[1], kPreload), import_path, major, tracer);
  }
}

// NVRTC opens them when PyTorch first compiles an operation, such as prod.
void open_nvrtc_builtins(int cuda, Tracer& tracer) {
  const loader::Object* nvrtc = tracer.find_loaded(fmt::format("libnvrtc.so.{}", cuda));
  const Version version = nvrtc != nullptr ? library_version(nvrtc->path) : Version();
  if (version.size() > 1 && version.major() == cuda) {
    tracer.open("libnvrtc-builtins.so." + version.series().str(), *nvrtc, Need::to_compute);
  }
}

}  // namespace

void read_torch(const Installation& installation, const facts::Facts& facts,
                Environment& environment) {
  const std::string& package = environment.framework_path;
  const Distribution* distribution = installation.find(kTorch);
  if (distribution == nullptr || !os::is_file(package + "/version.py")) {
    environment.problem = package + " has no version.py, or no dist-info folder";
    return;
  }
  const Version& python = installation.report.python.version;
  Build build{.package = facts.gpu_package(kTorch),
              .distribution = kTorch,
              .version = distribution->version,
              .platform = kThisPlatform,
              .cuda = cuda_in(package)};
  read_wheel_tags(*distribution, build);
  facts::describe_requirements(build, distribution->requirement_lines(), python);
  facts::set_nvidia_apart(build);
  build.has_cuda = build.cuda.known();
  if (build.has_cuda) {
    build.variant = fmt::format("cu{}{}", build.cuda.major(), build.cuda.minor());
    build.cudnn = facts::oldest_allowed(build, "cudnn").series();
  }
  if (const facts::Release* known = facts.release(build);
      known != nullptr && known->index.empty() && !build.cuda_packages.empty() && build.has_cuda) {
    // From 2.11 most pins come through another package.
    build.cuda_packages.insert(known->build.cuda_packages.begin(),
                               known->build.cuda_packages.end());
    build.cudnn = std::min(build.cudnn, known->build.cudnn);
  }
  environment.damaged_files = damaged_libraries(*distribution, package + "/lib");
  append(environment.damaged_files, missing_sources(*distribution, package));
  environment.build = std::move(build);
}

std::vector<const loader::Object*> import_torch(const std::string& package,
                                                const Strings& import_path, Tracer& tracer) {
  load_global_needs(package, import_path, tracer);
  const Strings modules = os::find_in_directory(package, R"(^_C\..*so$)");
  return tracer.import({modules.empty() ? package + "/_C.so" : modules.front()}, is_torch_binary);
}

void take_sonames(const std::vector<Library>& libraries, Build& build) {
  for (const Library& library : libraries) {
    if (!library.component.empty() && library.component != "driver" &&
        facts::stem_of(library.soname) == "lib" + library.component) {
      build.sonames.try_emplace(library.component, library.soname);
    }
  }
  if (!build.cudnn.known()) {
    build.cudnn = version_in_soname(os::value_of(build.sonames, "cudnn"));
  }
}

Strings trace_torch(const PythonReport& report, const facts::Facts& facts, Tracer& tracer,
                    Environment& environment) {
  const std::string& package = environment.framework_path;
  const auto binaries = import_torch(package, report.import_path, tracer);
  if (!environment.build || binaries.empty()) {
    return {};
  }
  Build& build = *environment.build;
  take_sonames(environment.libraries, build);
  const loader::Object* cudart = tracer.find_loaded(os::value_of(build.sonames, "cudart"));
  tracer.open("libcuda.so.1", cudart != nullptr ? *cudart : *binaries.front(), Need::to_list_gpu);
  // Only some builds have it, and the wheel's RECORD tells which.
  const std::string solvers = package + "/lib/libtorch_cuda_linalg.so";
  const bool is_recorded =
      std::ranges::count(environment.damaged_files, solvers, &DamagedFile::path) > 0;
  if ((is_recorded || os::exists(solvers)) && binaries.front()->in_process) {
    tracer.open(solvers, *binaries.front(), Need::to_compute);
  }
  tracer.open_cudnn_parts(os::value_of(build.sonames, "cudnn"), facts);
  open_nvrtc_builtins(build.cuda.major(), tracer);
  Strings paths;
  std::ranges::transform(binaries, std::back_inserter(paths), &loader::Object::path);
  return paths;
}

bool is_torch_binary(std::string_view name) {
  return matches(name, R"(^(lib)?torch_cuda(_cu|_cpp)?\.(so|dll)$)");
}

}  // namespace gpuready::probe
