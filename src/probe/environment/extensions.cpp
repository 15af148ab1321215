#include "probe/environment/extensions.hpp"

#include <set>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "binary/inspect.hpp"
#include "facts/sonames.hpp"
#include "probe/environment/package_reader.hpp"
#include "probe/host/library_files.hpp"
#include "probe/host/library_versions.hpp"

namespace gpuready::probe {
namespace {

constexpr int kDeepest = 10;

// Folders that hold what is judged elsewhere, or nothing that Python loads.
std::string passed_over(const Installation& installation) {
  Strings patterns{R"(nvidia|tensorrt\w*|__pycache__|build|\..*|.*-info)"};
  for (const GpuPackage& package : installation.readable_packages()) {
    patterns.push_back(package->layout.folders);
  }
  return fmt::format("^(?:{})$", join(patterns, "|"));
}

class Finder {
 public:
  explicit Finder(const Installation& installation)
      : installation_(installation),
        root_(installation.root),
        passed_over_(passed_over(installation)),
        symbols_(root_) {
    for (const auto& [name, distribution] : installation.distributions) {
      if (distribution.is_editable()) {
        folders_[distribution.installed_from()] = name;
      }
    }
    for (const auto& folder : installation.interpreter.import_path) {
      folders_.try_emplace(folder, "");
    }
  }

  std::vector<Extension> run() {
    std::vector<Extension> found;
    std::set<std::string> seen;
    for (const auto& [folder, owner] : folders_) {
      Strings paths;
      // The standard library's folder holds the site-packages that a virtual environment shuns.
      if (!root_.exists(folder + "/os.py")) {
        list_binaries(folder, 0, seen, paths);
      }
      for (const auto& path : paths) {
        if (auto extension = read(path)) {
          extension->package = owner.empty() ? owner_of(path, folder) : owner;
          if (const Distribution* distribution = installation_.find(extension->package)) {
            extension->version = distribution->version;
          }
          found.push_back(std::move(*extension));
        }
      }
    }
    return found;
  }

 private:
  void list_binaries(const std::string& folder, int depth, std::set<std::string>& seen,
                     Strings& paths) const {
    // A project's folder may hold an environment of its own.
    if (depth > kDeepest || root_.exists(folder + "/pyvenv.cfg") ||
        root_.exists(folder + "/conda-meta") || !seen.insert(root_.real_path(folder)).second) {
      return;
    }
    for (const auto& name : root_.list(folder)) {
      if (name.ends_with(".py")) {
        continue;
      }
      const std::string path = join_path(folder, name);
      if (matches(name, R"(\.(so(\.\d+)*|pyd|dll)$)")) {
        if (dispatch_of(name) == Dispatch::every_fatbin && !matches(path, "/(lib)?cupti") &&
            seen.insert(root_.real_path(path)).second) {
          paths.push_back(path);
        }
      } else if ((depth > 0 || !matches(name, passed_over_)) && root_.is_directory(path)) {
        list_binaries(path, depth + 1, seen, paths);
      }
    }
  }

  [[nodiscard]] std::string owner_of(const std::string& path, const std::string& folder) const {
    const std::string relative = relative_path(path, folder);
    for (const auto& [name, distribution] : installation_.distributions) {
      if (contains("\n" + distribution.read("RECORD"), fmt::format("\n{},", relative))) {
        return name;
      }
    }
    return capture(relative, R"(^([^/.]*))");
  }

  // Nothing for a binary without kernels.
  std::optional<Extension> read(const std::string& path) {
    const auto file = root_.open(path);
    const auto kernels = file.and_then(
        [](const auto& opened) { return binary::read_kernels(*opened, Dispatch::every_fatbin); });
    if (!kernels || kernels->empty()) {
      return std::nullopt;
    }
    Extension extension{.path = path, .kernels = *kernels};
    binary::Binary tables;
    if (installation_.target.platform.is_windows() || !binary::read_tables(**file, tables)) {
      return extension;
    }
    for (const auto& name : tables.needed) {
      if (has(Strings{"cudart", "cublas", "cublasLt"}, facts::component_of(name))) {
        extension.cuda = version_in_soname(name);
      }
    }
    extension.base = base_of(tables.needed);
    trace(extension);
    return extension;
  }

  // The installed package whose libraries are among these, if one is.
  [[nodiscard]] GpuPackage base_of(const Strings& needed) const {
    for (const GpuPackage& package : installation_.facts.gpu_packages) {
      const std::string& own = package->layout.abi.libraries;
      if (!own.empty() &&
          std::ranges::any_of(needed, [&](const std::string& it) { return matches(it, own); }) &&
          !installation_.find_module(package->layout.module).empty()) {
        return package;
      }
    }
    return {};
  }

  void trace(Extension& extension) {
    std::vector<Library> libraries;
    Tracer tracer(installation_, libraries);
    const GpuPackage& base = extension.base;
    if (base) {
      base.hook<PackageReader>().import(installation_, base,
                                        installation_.find_module(base->layout.module), tracer);
      if (std::ranges::any_of(
              libraries, [](const Library& it) { return it.state != Library::State::loaded; })) {
        return;  // that package's own fault, which is reported as that
      }
    }
    const loader::Object& object =
        tracer.open(extension.path, tracer.program(), Library::Need::to_import);
    for (Library& library : libraries) {
      if (library.state != Library::State::loaded && library.component != "driver") {
        note_other_copies(root_, every_library(), library);
        extension.failures.push_back(std::move(library));
      }
    }
    if (base && extension.failures.empty()) {
      extension.lacking_symbol = tracer.lacking_symbol(object, base, symbols_);
    }
  }

  // Those of the environment, which a package may open by their paths before its own binary.
  const Strings& every_library() {
    if (libraries_.empty()) {
      std::set<std::string> seen;
      const Python& python = installation_.interpreter.python;
      list_binaries(python.site_packages, 1, seen, libraries_);
      append(libraries_,
             files_in(root_,
                      other_library_folders(installation_.target, Environment{.python = python}),
                      R"(\.so)"));
    }
    return libraries_;
  }

  const Installation& installation_;
  const root::Root& root_;
  std::string passed_over_;
  std::map<std::string, std::string> folders_;  // to the editable package that is there
  SymbolTables symbols_;
  Strings libraries_;
};

}  // namespace

std::vector<Extension> find_extensions(const Installation& installation) {
  return Finder(installation).run();
}

}  // namespace gpuready::probe
