#include "probe/tools.hpp"

#include <future>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "facts/sonames.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "probe/library_files.hpp"
#include "probe/python.hpp"

namespace gpuready::probe {
namespace {

using std::chrono::milliseconds;

constexpr const char* kToolkitBanner = R"(\bV(\d+\.\d+\.\d+))";

// One path for each file, however many links lead to it.
Strings distinct_files(const Strings& paths) {
  Strings seen;
  Strings distinct;
  for (const auto& path : paths) {
    if (const std::string real = os::real_path(path); os::is_file(path) && !has(seen, real)) {
      seen.push_back(real);
      distinct.push_back(path);
    }
  }
  return distinct;
}

Version toolkit_version(const std::string& root, milliseconds limit) {
  const auto text = [&](const char* name) { return os::read_text_or_empty(join_path(root, name)); };
  std::string version =
      capture(text("version.json"), R"re("cuda"\s*:\s*\{[^}]*"version"\s*:\s*"([\d.]+))re");
  if (version.empty()) {
    version = capture(text("version.txt"), R"(CUDA Version ([\d.]+))");
  }
  if (version.empty()) {
    version = capture(os::run_captured({{root + "/bin/nvcc", "--version"}, {}}, limit).out,
                      kToolkitBanner);
  }
  return Version(version.empty() ? capture(root, R"((?:cuda-|/v)([\d.]+)$)") : version);
}

std::vector<Component> find_libraries(const os::Variables& variables,
                                      const loader::SystemPaths& system, const Machine& machine) {
  const Strings files = distinct_files(
      find_library_files(other_library_folders(machine.environment), variables, system));
  std::vector<Component> found;
  for (const auto& [stem, name] :
       {std::pair{"libcudnn", "cudnn"}, std::pair{"libnvinfer", "tensorrt"},
        std::pair{"libnccl", "nccl"}}) {
    for (const auto& path : files) {
      if (facts::stem_of(file_name(path)) == stem) {
        const Version exact = library_version(path);
        found.push_back({name, exact.known() ? exact : version_in_soname(file_name(path)), path});
      }
    }
  }
  return found;
}

// Those that run and give a version.
std::vector<Component> ask_versions(const Strings& paths, milliseconds limit) {
  std::vector<std::future<Component>> answers;
  for (const auto& path : distinct_files(paths)) {
    answers.push_back(std::async(std::launch::async, [path, limit] {
      const os::Outcome outcome = os::run_captured({{path, "--version"}, {}}, limit);
      // Distributions put their package's version in brackets, before the program's own.
      const std::string version = capture(outcome.out, R"(^(?:[^(]|\([^)]*\))*?(\d+\.\d+[\d.]*))");
      return Component{capture(lower(file_name(path)), "^([a-z]+)"),
                       outcome.succeeded() ? Version(version) : Version(), path};
    }));
  }
  std::vector<Component> found;
  for (auto& answer : answers) {
    if (Component component = answer.get(); component.version.known()) {
      found.push_back(std::move(component));
    }
  }
  return found;
}

Strings installer_paths(const os::Variables& variables) {
  Strings paths;
  for (const char* name : {"uv", "micromamba", "mamba", "conda"}) {
    if (const Strings found = os::find_on_path(variables, name); !found.empty()) {
      paths.push_back(found.front());
    }
  }
  // Their shell set-up makes them functions, often with nothing on PATH.
  append(paths, {os::value_of(variables, "MAMBA_EXE"), os::value_of(variables, "CONDA_EXE")});
  // On Windows, conda's installers leave PATH alone.
  for (const auto& root : kOnWindows
                              ? os::find_in_directory(os::home_folder(), "^(mini|ana)(conda|forge)")
                              : Strings()) {
    paths.push_back(root + "/Scripts/conda.exe");
  }
  std::ranges::transform(paths, paths.begin(), [](const auto& it) { return join_path("", it); });
  return paths;
}

}  // namespace

Ptxas ask_ptxas(const std::string& path, milliseconds limit, const PtxasTargets& known) {
  Ptxas ptxas{.path = path};
  const os::Outcome outcome = os::run_captured({{path, "--version"}, {}}, limit);
  if (outcome.succeeded()) {
    ptxas.version = Version(capture(outcome.out, kToolkitBanner));
  }
  if (!ptxas.version.known()) {
    ptxas.problem = outcome.succeeded() ? "printed no version" : outcome.describe();
    return ptxas;
  }
  if (const auto same = known.find(ptxas.version); same != known.end() && !same->second.empty()) {
    ptxas.targets = same->second;
    return ptxas;
  }
  const std::string help = os::run_captured({{path, "--help"}, {}}, limit).out;
  for (const auto& number : capture_all(help, R"('sm_(\d{2,3})')")) {
    const int arch = parse_int(number).value_or(0);
    add_once(ptxas.targets, Version(arch / 10, arch % 10));
  }
  std::ranges::sort(ptxas.targets);
  return ptxas;
}

void probe_tools(const os::Variables& variables, const loader::SystemPaths& system,
                 milliseconds limit, Machine& machine) {
  auto pythons = std::async(std::launch::async, [&] { return find_pythons(variables, limit); });
  Strings assemblers = os::find_on_path(variables, "ptxas");
  for (const auto& root : find_toolkit_roots(variables)) {
    machine.toolkits.push_back({"cuda", toolkit_version(root, limit), root});
    assemblers.push_back(root + program_name("/bin/ptxas"));
  }
  if (const std::string root = os::value_of(variables, "CUDA_PATH");
      kOnWindows && os::exists(root)) {
    machine.default_toolkit = os::real_path(root);
  } else if (os::link_target("/usr/local/cuda") && os::exists("/usr/local/cuda")) {
    machine.default_toolkit = os::real_path("/usr/local/cuda");
  }
  for (const auto& path : distinct_files(assemblers)) {
    machine.ptxas.push_back(ask_ptxas(os::real_path(path), limit));
  }
  machine.libraries = find_libraries(variables, system, machine);
  Strings compilers;
  for (const auto& folder : os::paths_in(variables, "PATH")) {
    append(compilers, os::find_in_directory(folder, R"(^(gcc|clang)(-[\d.]+)?$)"));
  }
  machine.compilers = ask_versions(compilers, limit);
  machine.installers = ask_versions(installer_paths(variables), limit);
  machine.pythons = pythons.get();
}

}  // namespace gpuready::probe
