#include "probe/extensions.hpp"

#include <set>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "binary/inspect.hpp"
#include "facts/sonames.hpp"
#include "os/files.hpp"
#include "probe/library_files.hpp"
#include "probe/torch_package.hpp"
#include "probe/torch_symbols.hpp"

namespace gpuready::probe {
namespace {

// Folders that hold what is judged elsewhere, or nothing that Python loads.
constexpr const char* kPassedOver =
    R"(^(tensorflow(_core)?|torch|jax|jaxlib|jax_plugins|jax_cuda\d+_plugin|nvidia|tensorrt\w*|)"
    R"(__pycache__|build|\..*|.*-info)$)";
constexpr int kDeepest = 10;

void list_binaries(const std::string& folder, int depth, std::set<std::string>& seen,
                   Strings& paths) {
  // A project's folder may hold an environment of its own.
  if (depth > kDeepest || os::exists(folder + "/pyvenv.cfg") ||
      os::exists(folder + "/conda-meta") || !seen.insert(os::real_path(folder)).second) {
    return;
  }
  for (const auto& name : os::list_directory(folder)) {
    if (name.ends_with(".py")) {
      continue;
    }
    const std::string path = join_path(folder, name);
    if (matches(name, R"(\.(so(\.\d+)*|pyd|dll)$)")) {
      if (dispatch_of(name) == Dispatch::every_fatbin && !matches(path, "/(lib)?cupti") &&
          seen.insert(os::real_path(path)).second) {
        paths.push_back(path);
      }
    } else if ((depth > 0 || !matches(name, kPassedOver)) && os::is_directory(path)) {
      list_binaries(path, depth + 1, seen, paths);
    }
  }
}

class Finder {
 public:
  Finder(const Installation& installation, const loader::SystemPaths& system)
      : installation_(installation), system_(system) {
    for (const auto& [name, distribution] : installation.distributions) {
      if (contains(distribution.read("direct_url.json"), "editable")) {
        roots_[distribution.installed_from()] = name;
      }
    }
    for (const auto& folder : installation.report.import_path) {
      roots_.try_emplace(folder, "");
      torch_ = torch_.empty() ? importable_in(folder, kTorch) : torch_;
    }
  }

  std::vector<Extension> run() {
    std::vector<Extension> found;
    std::set<std::string> seen;
    for (const auto& [root, owner] : roots_) {
      Strings paths;
      // The standard library's folder holds the site-packages that a virtual environment shuns.
      if (!os::exists(root + "/os.py")) {
        list_binaries(root, 0, seen, paths);
      }
      for (const auto& path : paths) {
        if (auto kernels = binary::read_kernels(path, Dispatch::every_fatbin);
            kernels && !kernels->empty()) {
          Extension& extension =
              found.emplace_back(Extension{.package = owner.empty() ? owner_of(path, root) : owner,
                                           .path = path,
                                           .kernels = *kernels});
          describe(extension);
        }
      }
    }
    return found;
  }

 private:
  [[nodiscard]] std::string owner_of(const std::string& path, const std::string& root) const {
    const std::string relative = relative_path(path, root);
    for (const auto& [name, distribution] : installation_.distributions) {
      if (contains("\n" + distribution.read("RECORD"), fmt::format("\n{},", relative))) {
        return name;
      }
    }
    return capture(relative, R"(^([^/.]*))");
  }

  void describe(Extension& extension) {
    if (const Distribution* distribution = installation_.find(extension.package)) {
      extension.version = distribution->version;
    }
    binary::Binary tables;
    if (const auto file = os::open_file(extension.path);
        !file || !binary::read_tables(**file, tables)) {
      return;
    }
    bool needs_torch = false;
    for (const auto& name : tables.needed) {
      needs_torch = needs_torch || matches(name, "^lib(torch|c10)");
      if (has(Strings{"cudart", "cublas", "cublasLt"}, facts::component_of(name)) && !kOnWindows) {
        extension.cuda = version_in_soname(name);
      }
    }
    if (!kOnWindows) {
      trace(extension, needs_torch && !torch_.empty());
    }
  }

  void trace(Extension& extension, bool after_torch) {
    std::vector<Library> libraries;
    Tracer tracer(installation_.report, system_, libraries);
    if (after_torch) {
      import_torch(torch_, installation_.report.import_path, tracer);
      if (std::ranges::any_of(
              libraries, [](const Library& it) { return it.state != Library::State::loaded; })) {
        return;  // PyTorch's own fault, which is reported as that
      }
    }
    const loader::Object& object =
        tracer.open(extension.path, tracer.program(), Library::Need::to_import);
    for (Library& library : libraries) {
      if (library.state != Library::State::loaded && library.component != "driver") {
        note_other_copies(every_library(), library);
        extension.failures.push_back(std::move(library));
      }
    }
    if (after_torch && extension.failures.empty()) {
      extension.lacking_symbol = symbols_.lacking(object, tracer);
    }
  }

  // Those of the environment, which a package may open by their paths before its own binary.
  const Strings& every_library() {
    if (libraries_.empty()) {
      std::set<std::string> seen;
      const Python& python = installation_.report.python;
      list_binaries(python.site_packages, 1, seen, libraries_);
      append(libraries_, files_in(other_library_folders(Environment{.python = python}), R"(\.so)"));
    }
    return libraries_;
  }

  const Installation& installation_;
  const loader::SystemPaths& system_;
  std::map<std::string, std::string> roots_;  // to the editable package that is there
  std::string torch_;
  TorchSymbols symbols_;
  Strings libraries_;
};

}  // namespace

std::vector<Extension> find_extensions(const Installation& installation,
                                       const loader::SystemPaths& system) {
  return Finder(installation, system).run();
}

}  // namespace gpuready::probe
