#include "rules/driver_mismatch.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "rules/advice.hpp"
#include "rules/driver_status.hpp"

namespace gpuready::rules {
namespace {

bool is_newer_than_module(const Driver& driver) {
  return driver.module_version.known() && driver.libcuda.version > driver.module_version;
}

// Empty unless LD_LIBRARY_PATH is what leads to libcuda.
Remedies take_off_library_path(const Machine& machine) {
  const std::string& path = machine.driver.libcuda.path;
  const auto setting = machine.variables.find("LD_LIBRARY_PATH");
  const bool leads_there =
      setting != machine.variables.end() &&
      std::ranges::any_of(split(setting->second, ':'), [&](const std::string& folder) {
        return normal_path(folder) == parent_path(path);
      });
  return leads_there ? unshadow({.variables = machine.variables}, path, setting->first)
                     : Remedies();
}

Finding compat_hides_driver(const Machine& machine) {
  const bool contained = !machine.host.container.empty();
  Finding finding{.cause = Cause::driver_library_mismatch,
                  .subject = "libcuda.so.1",
                  .summary = fmt::format("The libcuda of cuda-compat hides the {} own, and does "
                                         "not work with this driver and GPU.",
                                         contained ? "host's" : "driver's"),
                  .fix = take_off_library_path(machine)};
  if (finding.fix.empty()) {
    finding.fix = {contained ? "Take the cuda-compat package out of the image, and start the "
                               "container again."
                             : "Remove the cuda-compat package, and run ldconfig."};
  }
  if (is_newer_than_module(machine.driver)) {
    finding.fix.emplace_back(
        fmt::format("If a program then wants a newer CUDA, update the {}driver to {} or later.",
                    contained ? "host's " : "", machine.driver.libcuda.version.major()));
  }
  return finding;
}

// The container toolkit may put cuda-compat's libraries among the host's, where no path tells them.
bool is_from_compat(int status, const Machine& machine) {
  return is_in_compat_folder(machine.driver.libcuda) ||
         (!machine.host.container.empty() && status == kCompatNotSupported);
}

}  // namespace

bool is_in_compat_folder(const DriverLibrary& cuda) {
  return matches(cuda.path, "[/-]compat/");
}

Finding parts_differ(int status, const Machine& machine) {
  if (is_from_compat(status, machine)) {
    return compat_hides_driver(machine);
  }
  const Driver& driver = machine.driver;
  Finding finding{.cause = Cause::driver_library_mismatch,
                  .summary = "The NVIDIA kernel module and libcuda are different versions.",
                  .fix = {"Reboot, since the driver was probably updated while it ran. If that "
                          "does not help, remove every NVIDIA driver and install one."}};
  if (!machine.host.container.empty()) {
    finding.fix = {
        "If nvidia-smi works on the host, the image brings a libcuda of its own: take the driver's "
        "packages and cuda-compat out of it. If not, the host must be restarted."};
  } else if (!machine.host.job.empty()) {
    finding.fix = as_administrator(machine.host, finding.fix);
  }
  for (const LibraryCopy& copy : driver.other_libcudas) {
    if (copy.version.known() && copy.version == driver.module_version) {
      finding.evidence = {"the matching library is " + copy.path};
      finding.fix = take_off_library_path(machine);
    }
  }
  if (finding.fix.empty()) {
    finding.fix = {
        fmt::format("Remove {}, or take its folder off the loader's path.", driver.libcuda.path)};
  }
  return finding;
}

std::optional<Finding> compat_in_the_way(const Machine& machine) {
  using State = DriverLibrary::State;
  const DriverLibrary& cuda = machine.driver.libcuda;
  const bool unfit = cuda.status == kDriverMismatch || cuda.status == kCompatNotSupported ||
                     cuda.state == State::crashed || cuda.state == State::unloadable ||
                     (cuda.version.known() && cuda.version < machine.driver.module_version);
  return unfit && is_from_compat(cuda.status, machine) ? std::optional(compat_hides_driver(machine))
                                                       : std::nullopt;
}

std::optional<Finding> version_mismatch(const Machine& machine) {
  const Driver& driver = machine.driver;
  const DriverLibrary& cuda = driver.libcuda;
  // cuda-compat's is meant to be newer.
  const bool by_design = is_newer_than_module(driver) &&
                         (is_in_compat_folder(cuda) || !machine.host.container.empty());
  const bool differ = driver.module_version.known() && cuda.version.known() &&
                      driver.module_version != cuda.version && !by_design;
  if (!machine.host.has_kernel_module() ||
      (!differ && cuda.status != kDriverMismatch && cuda.status != kCompatNotSupported)) {
    return std::nullopt;
  }
  return parts_differ(cuda.status, machine);
}

}  // namespace gpuready::rules
