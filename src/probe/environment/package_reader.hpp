// How an installed GPU package is read from its files.
#pragma once

#include "probe/environment/installation.hpp"
#include "probe/environment/kernel_reading.hpp"
#include "probe/environment/tracer.hpp"

namespace gpuready::probe {

// As it stands, it goes by the profile's layout alone. The functions are called in this order.
class PackageReader : public PackageHook {
 public:
  using Objects = std::vector<const loader::Object*>;

  // The folder with its files, given the one that an import finds.
  [[nodiscard]] virtual std::string real_folder(const root::Root& root,
                                                const std::string& found) const;

  // Fills in the build without its kernels, or else the problem. The package's path is set.
  virtual void read_build(const Installation& installation, const GpuPackage& package,
                          Environment& environment) const;

  // Loads what an import of that folder does, and gives those of its files that hold kernels.
  virtual Objects import(const Installation& installation, const GpuPackage& package,
                         const std::string& folder, Tracer& tracer) const;

  // Follows it under ld.so from its import to its work on a GPU, which fills in the libraries.
  // Gives the files that hold its kernels; it may start `kernels` on them early.
  virtual Strings trace(const Installation& installation, Build& build, KernelReading& kernels,
                        Environment& environment) const;
  // The same under Windows' loader, which a layout cannot describe.
  virtual Strings trace_dlls(const Installation& installation, Build& build,
                             Environment& environment) const;

  // Fills in what Python itself would miss or find damaged. The driver starts meanwhile.
  virtual void check_files(const Installation& installation, const Build& build,
                           Environment& environment) const;

  // The files that hold its kernels, found without tracing.
  [[nodiscard]] virtual Strings kernel_files(const root::Root& root, const Build& build,
                                             const std::string& folder) const;

  // Measures a wheel as those in the facts were. Nothing, unless its wheels can be.
  [[nodiscard]] virtual std::optional<Result<facts::Release>> read_wheel(
      const std::string& path, const GpuPackage& package, const facts::Facts& facts) const;
};

// By the first package whose wheels can be measured.
Result<facts::Release> read_wheel(const std::string& path, const facts::Facts& facts);

// The files that hold the kernels of an environment's package.
Strings kernel_files(const root::Root& root, const Environment& environment);

// These are for readers to share.

// Several distributions install the same files, and the last one installed wins. "" for none.
std::string owning_distribution(const Installation& installation, const GpuPackage& package,
                                const std::string& folder);

// Fills in what the tags of its wheel say.
void read_wheel_tags(const Distribution& distribution, Build& build);

// `modules` are by distribution. Only those that the build declares count.
void find_missing_imports(const Installation& installation, const Build& build,
                          const std::map<std::string, std::string>& modules,
                          Environment& environment);

// For a package that names its libraries in its binaries alone.
void take_sonames(const std::vector<Library>& libraries, Build& build);

}  // namespace gpuready::probe
