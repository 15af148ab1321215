#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/shell.hpp"
#include "rules/advice.hpp"
#include "rules/windows.hpp"

namespace gpuready::rules {
namespace {

bool is_wsls(const std::string& path) {
  return is_inside(path, parent_path(kWslLibraries));
}

bool has_windows_copy(const Driver& driver) {
  return is_wsls(driver.libcuda.path) ||
         std::ranges::any_of(driver.other_libcudas, is_wsls, &LibraryCopy::path);
}

// A Linux driver's libcuda that the loader picks ahead of Windows', which was not asked.
std::string hiding_copy(const Driver& driver) {
  const std::string& picked = driver.libcuda.path;
  return !driver_works(driver) && !picked.empty() && !is_wsls(picked) && has_windows_copy(driver)
             ? picked
             : "";
}

Remedies remove_linux_driver(const Machine& machine, const std::string& path) {
  const bool by_rpm = matches(machine.host.os, "fedora|rhel|centos|rocky|alma|suse|sles|^ol$");
  return {
      "Under WSL2 the driver is Windows'. Remove the Linux one, and take CUDA from "
      "cuda-toolkit-* packages alone. This names the package:",
      ShellLine{by_rpm ? "rpm -qf " + shell_quote(path, Shell::posix) : "dpkg -S libcuda.so.1"}};
}

Finding hidden_driver(const Machine& machine, const std::string& path) {
  Finding finding{
      .cause = Cause::library_shadowed,
      .subject = "libcuda.so.1",
      .summary = "A Linux driver's libcuda hides WSL2's own, and can reach no GPU.",
      .evidence = {"the loader picks " + path, fmt::format("WSL2's is in {}", kWslLibraries)},
      .fix = remove_linux_driver(machine, path),
      .keeps_gpu_unlisted = true};
  append(finding.fix,
         {"Until then, put WSL2's first:",
          ShellLine{fmt::format("export LD_LIBRARY_PATH={}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
                                kWslLibraries)}});
  return finding;
}

}  // namespace

std::optional<Finding> why_wsl_reaches_no_driver(const Machine& machine) {
  const Driver& driver = machine.driver;
  if (!machine.host.wsl) {
    return std::nullopt;
  }
  if (machine.host.kernel.str().ends_with("-Microsoft")) {
    return Finding{.cause = Cause::wsl1_has_no_gpu,
                   .summary = "This is WSL 1, which gives Linux no GPU.",
                   .fix = {"In Windows, convert it, with the name that `wsl --list` shows:",
                           ShellLine{"wsl --set-version NAME 2"}}};
  }
  if (const std::string path = hiding_copy(driver); !path.empty()) {
    return hidden_driver(machine, path);
  }
  if (driver.libcuda.state == DriverLibrary::State::missing && has_windows_copy(driver)) {
    return Finding{.cause = Cause::wsl_libcuda_not_found,
                   .subject = "libcuda.so.1",
                   .summary = fmt::format(
                       "The loader does not find WSL2's libcuda, which is in {}.", kWslLibraries),
                   .fix = {"Take any ldconfig=false out of /etc/wsl.conf, then:",
                           ShellLine{fmt::format(
                               "echo {} | sudo tee /etc/ld.so.conf.d/wsl-gpu.conf && sudo ldconfig",
                               kWslLibraries)}}};
  }
  return std::nullopt;
}

void judge_wsl(const Machine& machine, Findings& findings) {
  const Driver& driver = machine.driver;
  if (!driver.hiding_libcuda.empty()) {
    findings.push_back(hidden_driver(machine, driver.hiding_libcuda));
    return;
  }
  // A container is given the driver under Linux's usual names.
  if (!machine.host.wsl || !machine.host.container.empty() || !hiding_copy(driver).empty()) {
    return;
  }
  std::vector<LibraryCopy> copies = driver.other_libcudas;
  copies.push_back({driver.libcuda.path, driver.libcuda.version});
  // Only a Linux driver's file has a version in its name.
  const auto stray = std::ranges::find_if(
      copies, [](const LibraryCopy& it) { return it.version.known() && !is_wsls(it.path); });
  if (stray != copies.end()) {
    findings.push_back({.cause = Cause::wsl_linux_driver_installed,
                        .severity = Severity::warning,
                        .subject = "driver",
                        .summary = fmt::format("Linux driver {} is installed inside WSL2. It can "
                                               "reach no GPU, and may come to hide Windows'.",
                                               stray->version),
                        .evidence = {stray->path},
                        .fix = remove_linux_driver(machine, stray->path)});
  }
}

}  // namespace gpuready::rules
