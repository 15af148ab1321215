#include "rules/driver_status.hpp"

#include "base/shell.hpp"
#include "rules/driver_mismatch.hpp"

namespace gpuready::rules {
namespace {

// CUresult
enum Status : uint16_t {
  kOutOfMemory = 2,
  kDeviceUnavailable = 46,
  kNotLicensed = 102,
  kEccUncorrectable = 214,
  kContextInUse = 216,
  kInvalidPtx = 218,
  kNvlinkUncorrectable = 220,
  kJitCompilerNotFound = 221,
  kUnsupportedPtxVersion = 222,
  kJitDisabled = 223,
  kContained = 226,
  kSymbolNotFound = 302,
  kSharedObjectFailed = 303,
  kOperatingSystem = 304,
  kLaunchTimeout = 702,
  kNotPermitted = 800,
  kFirstOfMps = 805,
  kLastOfMps = 810,
};

Remedies restore_driver_library(const Machine& machine) {
  if (is_in_compat_folder(machine.driver.libcuda)) {
    return {
        "libcuda comes from cuda-compat, and needs the other libraries of that package. Put "
        "its whole folder first on LD_LIBRARY_PATH, or remove the package."};
  }
  if (!machine.host.has_kernel_module()) {
    return {"It comes with NVIDIA's driver for Windows, so install that again."};
  }
  if (!machine.host.container.empty()) {
    return {
        "A container gets it from the host, with libcuda. Start it through the NVIDIA "
        "Container Toolkit (or --nv), mount no single files, and install no driver in it."};
  }
  return as_administrator(
      machine.host,
      {"Install the driver's package that holds it, at the driver's version, and run ldconfig. "
       "This shows the copies that the loader knows:",
       ShellLine{"/sbin/ldconfig -p | grep -e libcuda.so -e libnvidia-ptxjit"}});
}

Finding lacks_memory(Stage stage, const Host& host) {
  if (stage == Stage::start) {
    Remedies fix{"Free some of the machine's memory, or raise the job's or container's limit."};
    if (!host.is_windows()) {
      append(fix, {"CUDA also reserves much address space, so this should say unlimited:",
                   ShellLine{"ulimit -v"}});
    }
    return {.cause = Cause::driver_blocked,
            .summary = "CUDA cannot get the memory that it needs to start.",
            .fix = fix};
  }
  return {.cause = Cause::gpu_held_by_other_process,
          .summary =
              "The GPU is too full for even a small test, so other processes most likely "
              "hold its memory.",
          .fix = {"Wait for them or stop them, or choose another GPU with CUDA_VISIBLE_DEVICES. "
                  "This lists them:",
                  ShellLine{"nvidia-smi"}},
          .likely = true};
}

std::optional<Finding> refused_by_system(const Host& host) {
  if (!host.has_kernel_module()) {
    return std::nullopt;
  }
  return Finding{.cause = Cause::driver_blocked,
                 .summary = "The system refuses a call that the NVIDIA driver needs.",
                 .fix = {"A sandbox's rules, such as a seccomp profile, are the usual reason. Try "
                         "this outside it, and if it works there, have those rules widened."},
                 .likely = true};
}

}  // namespace

Remedies as_administrator(const Host& host, Remedies fix) {
  if (!host.job.empty()) {
    fix.insert(fix.begin(), "This is for the cluster's administrators; tell them the node's name.");
  } else if (!host.container.empty()) {
    fix.insert(fix.begin(), "Do this on the host, and then start the container again.");
  }
  return fix;
}

Remedies read_kernel_log(const Host& host) {
  if (!host.has_kernel_module()) {
    return {"Restart Windows. If it stays, install NVIDIA's driver for Windows again."};
  }
  return as_administrator(host, {"The kernel's log usually says why:",
                                 ShellLine{"sudo dmesg | grep -i -e nvrm -e xid"}});
}

std::optional<Finding> finding_for_status(int status, Stage stage, const Machine& machine) {
  const Host& host = machine.host;
  if (status >= kFirstOfMps && status <= kLastOfMps) {
    return Finding{
        .cause = Cause::mps_unavailable,
        .summary =
            "The GPU is shared through NVIDIA's Multi-Process Service (MPS), which does "
            "not take this program.",
        .fix = {"Its server may be down, full, or another user's. Wait for its other clients, or "
                "ask whoever runs nvidia-cuda-mps-control. If you did not mean to use it:",
                SetVariable{"CUDA_MPS_PIPE_DIRECTORY", {}, kLinux}}};
  }
  switch (status) {
    case kOutOfMemory:
      return lacks_memory(stage, host);
    case kDeviceUnavailable:
    case kContextInUse:
    case kLaunchTimeout:
      return Finding{
          .cause = Cause::gpu_held_by_other_process,
          .summary = status == kLaunchTimeout
                         ? "The GPU did not get to a small test in time, so it is most likely busy."
                         : "The GPU takes no new program. Most likely another process has it in "
                           "exclusive mode, or its compute mode is Prohibited.",
          .fix = {"Wait for that process, or choose another GPU with CUDA_VISIBLE_DEVICES. This "
                  "shows the processes and the mode:",
                  ShellLine{"nvidia-smi"}},
          .likely = true};
    case kNotLicensed:
      return Finding{.cause = Cause::vgpu_unlicensed,
                     .summary = "This virtual GPU has no licence, so it runs no CUDA.",
                     .fix = {"Whoever provides the virtual machine must license it. This shows "
                             "its License Status:",
                             ShellLine{"nvidia-smi -q"}}};
    case kEccUncorrectable:
    case kNvlinkUncorrectable:
    case kContained:
      return Finding{
          .cause = Cause::gpu_hardware_error,
          .summary = "The GPU reports an error in its memory or links that it cannot correct.",
          .fix = as_administrator(host, {"Reset the GPU or reboot. If it comes back, the card "
                                         "needs service. This counts the errors:",
                                         ShellLine{"nvidia-smi -q -d ECC"}})};
    case kJitCompilerNotFound:
      return Finding{.cause = Cause::library_missing,
                     .subject = "PTX JIT compiler",
                     .summary =
                         "The driver cannot find its PTX compiler (libnvidia-ptxjitcompiler "
                         "on Linux), so it runs only kernels that were built for this GPU.",
                     .fix = restore_driver_library(machine)};
    case kInvalidPtx:
    case kUnsupportedPtxVersion:
    case kSymbolNotFound:
    case kSharedObjectFailed:
      return Finding{.cause = Cause::library_damaged,
                     .subject = "driver",
                     .summary =
                         "A library that the driver loads, such as its PTX compiler, is "
                         "most likely damaged or from another driver.",
                     .fix = restore_driver_library(machine),
                     .likely = true};
    case kJitDisabled:
      return jit_switched_off(host);
    case kOperatingSystem:
    case kNotPermitted:
      return refused_by_system(host);
    case kSystemNotReady:
      return Finding{.cause = Cause::fabric_manager_missing,
                     .summary = "The GPUs wait for NVIDIA's Fabric Manager, which is not running.",
                     .fix = as_administrator(
                         host, {"Install nvidia-fabricmanager at the driver's exact version, then:",
                                ShellLine{"sudo systemctl enable --now nvidia-fabricmanager"}})};
    case kDriverMismatch:
    case kCompatNotSupported:
      return host.has_kernel_module() ? std::optional(parts_differ(status, machine)) : std::nullopt;
    default:
      return std::nullopt;
  }
}

Finding jit_switched_off(const Host& host) {
  return {.cause = Cause::jit_disabled,
          .subject = "CUDA_DISABLE_PTX_JIT",
          .summary = "A setting forbids the driver to compile PTX, which these kernels need.",
          .fix = {SetVariable{"CUDA_DISABLE_PTX_JIT", {}, host.platform()},
                  SetVariable{"CUDA_DISABLE_JIT", {}, host.platform()}}};
}

}  // namespace gpuready::rules
