#include "rules/windows.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

constexpr int kDisabledDevice = 22;

void explain_why_not_found(const Stack& stack, const LibraryCopy& copy, Finding& finding) {
  const auto setting = [&](const char* name) {
    const auto found = stack.environment.variables.find(name);
    return found == stack.environment.variables.end() ? "" : found->second;
  };
  if (is_inside(copy.path, setting("CUDA_PATH"))) {
    finding.evidence.emplace_back(
        fmt::format("CUDA_PATH names that toolkit, but {} does not read it", stack.build.name()));
  }
  for (const auto& quoted : capture_all(setting("PATH"), R"re("([^"]*)")re")) {
    if (same_path(quoted, parent_path(copy.path))) {
      finding.evidence.emplace_back("PATH has that folder in quotes, which the loader takes as is");
    }
  }
}

// From 3.8 on, Python does not search PATH for what a module imports.
bool path_is_searched(const Library& library) {
  return std::ranges::count(library.searched, "PATH", &SearchPlace::rule) > 0;
}

// None where WSL2 has no use for the GPUs.
Remedies wsl_steps(const Stack& stack, const char* verb) {
  if (std::ranges::none_of(stack.machine.gpus, [&](const Gpu& gpu) {
        return gpu.capability >= stack.facts.oldest_wsl_gpu;
      })) {
    return {};
  }
  return {fmt::format("{} WSL2, which runs the latest release. As administrator, and then reboot:",
                      verb),
          ShellLine{"wsl --install"}, "Inside it, install no driver, and run the Linux gpuready:",
          ShellLine{"gpuready setup " + stack.build.package->name}};
}

}  // namespace

std::optional<Finding> native_windows_unsupported(const Stack& stack) {
  using OnWindows = Profile::Runtime::OnWindows;
  const std::string& name = stack.build.package->name;
  if (!stack.build.platform.is_windows() || stack.runtime().on_windows == OnWindows::supported) {
    return std::nullopt;
  }
  if (stack.runtime().on_windows == OnWindows::never) {
    return Finding{.cause = Cause::windows_native_unsupported,
                   .subject = name,
                   .summary = stack.build.name() + " has no GPU build for native Windows.",
                   .fix = wsl_steps(stack, "Use"),
                   .keeps_gpu_unlisted = true};
  }
  const auto& releases = stack.facts.releases_of(stack.build.package, kWindows);
  const auto last =
      std::ranges::find_if(releases, [](const auto& it) { return it.build.has_cuda; });
  if (last == releases.end() || stack.build.version.series() <= last->build.version) {
    return std::nullopt;
  }
  const Version series = last->build.version.series();
  Finding finding{.cause = Cause::windows_native_unsupported,
                  .subject = name,
                  .summary = fmt::format("{} has no GPU build for native Windows. {} was the last.",
                                         stack.build.title(), series),
                  .fix = {fmt::format("Stay on Windows with {}:", series),
                          setup_elsewhere(fmt::format("{}=={}", name, series))},
                  .keeps_gpu_unlisted = true};
  append(finding.fix, wsl_steps(stack, "Or use"));
  return finding;
}

const LibraryCopy* copy_off_path(const Stack& stack, const Library& library) {
  if (library.state != Library::State::missing || library.other_copies.empty() ||
      !path_is_searched(library)) {
    return nullptr;
  }
  if (const LibraryCopy* own = own_copy(stack, library)) {
    return own;
  }
  // CUDA 10 and 11 share several names.
  const auto suits = [&](const LibraryCopy& copy) {
    const auto major = parse_int(capture(copy.path, R"((?i)/CUDA/v(\d+)\.)"));
    return major.value_or(stack.build.cuda.major()) == stack.build.cuda.major();
  };
  const auto best = std::ranges::max_element(library.other_copies, {}, [&](const LibraryCopy& it) {
    return std::tuple(suits(it), is_inside(it.path, stack.build.toolkit_path), it.version);
  });
  return suits(*best) ? &*best : nullptr;
}

void advise_on_dll(const Stack& stack, const Library& library, Finding& finding) {
  if (matches(library.soname, "(?i)^(msvcp|vcruntime|concrt)1")) {
    finding.fix = {"Install Microsoft's Visual C++ runtime, from " + stack.facts.visual_cpp};
  } else if (const LibraryCopy* copy = copy_off_path(stack, library)) {
    explain_why_not_found(stack, *copy, finding);
    finding.fix = {fmt::format("Put {} on PATH, or have this Python do so whenever it starts:",
                               parent_path(copy->path)),
                   fix_here(stack, Command::Goal::find_dlls)};
  } else if (stack.environment.python.packaged && !library.component.empty()) {
    finding.evidence.emplace_back("this Python is the Microsoft Store's, which ignores PATH");
    finding.fix = {"Make an environment with another Python, from python.org or conda:",
                   another_build(stack.build.package, stack.facts)};
  } else if (lower(library.soname) == "zlibwapi.dll") {
    finding.fix = {
        "This cuDNN needs a 64-bit zlibwapi.dll on PATH; conda-forge's libzlib-wapi has one. Or "
        "give this environment a cuDNN that does without:",
        setup_here(stack)};
  }
}

Finding why_windows_driver_fails(const Machine& machine, const facts::Facts& facts) {
  const auto& gpus = machine.gpus;
  if (std::ranges::count(gpus, kDisabledDevice, &Gpu::device_problem) > 0) {
    return {.cause = Cause::gpu_switched_off,
            .summary = "The NVIDIA GPU is disabled in Windows.",
            .fix = {"Enable it in Device Manager, under Display adapters."}};
  }
  const DriverLibrary& cuda = machine.driver.libcuda;
  // Under WSL2, any other copy is a Linux driver's.
  const bool foreign = machine.host.wsl && machine.host.container.empty() &&
                       !is_inside(cuda.path, parent_path(kWslLibraries));
  const bool installed =
      cuda.state != DriverLibrary::State::missing && !foreign &&
      (gpus.empty() || std::ranges::count(gpus, "nvidia", &Gpu::kernel_driver) > 0);
  if (!installed) {
    return {.cause = Cause::driver_not_loaded,
            .summary = "No NVIDIA driver with CUDA is running.",
            .fix = install_driver(machine, facts),
            .needs_new_driver = true};
  }
  Finding finding{.cause = Cause::driver_init_failed,
                  .summary = "The NVIDIA driver does not start any GPU.",
                  .fix = {machine.host.wsl ? "Run `wsl --shutdown` in Windows. If it stays:"
                                           : "Reboot. If it stays:"}};
  append(finding.fix, install_driver(machine, facts));
  return finding;
}

}  // namespace gpuready::rules
