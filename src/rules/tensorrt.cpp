// TensorRT, which a framework does without until a model is converted.

#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

// Someone who installed TensorRT into the environment probably means to use it, unless another
// package there has a use for it.
Severity severity_for(const Stack& stack) {
  const Environment& environment = stack.environment;
  if (environment.wants_tensorrt) {
    return Severity::error;
  }
  const bool installed =
      environment.packages.contains("tensorrt") || environment.packages.contains("nvidia-tensorrt");
  const bool is_anothers = std::ranges::any_of(stack.facts.gpu_packages, [&](const GpuPackage& it) {
    return it->runtime.tensorrt == Profile::Runtime::TensorRt::separate &&
           environment.packages.contains(it->name);
  });
  return installed && !is_anothers ? Severity::warning : Severity::note;
}

Remedy with_tensorrt(Command setup) {
  append(setup.flags, {"--with", "tensorrt"});
  return setup;
}

std::optional<Finding> fault_of(const Stack& stack, const Library& library) {
  const Build& build = stack.build;
  if (library.state == Library::State::missing) {
    Finding finding{.cause = Cause::library_missing,
                    .subject = library.soname,
                    .summary = fmt::format("{} cannot be found, so {} has no TensorRT.",
                                           library.soname, build.title())};
    for (const LibraryCopy& copy : library.other_copies) {
      finding.evidence.push_back("it exists where the loader does not look: " + copy.path);
    }
    for (const auto& path : library.other_sonames) {
      finding.evidence.push_back(
          fmt::format("another version{}: {}",
                      build.tensorrt_assumed ? "" : ", which cannot stand in for it", path));
    }
    if (build.tensorrt_assumed && !library.other_sonames.empty()) {
      finding.undecided = true;
      finding.summary = fmt::format(
          "This build does not say which TensorRT it opens. The usual one, {}, cannot be found.",
          library.soname);
    }
    return finding;
  }
  if (library.state != Library::State::loaded) {
    return about_library(
        stack, library,
        {.cause = library.state == Library::State::damaged ? Cause::library_damaged
                                                           : Cause::library_missing,
         .summary = fmt::format("{} cannot be loaded, so {} has no TensorRT.", library.soname,
                                build.title()),
         .evidence = {library.problem}});
  }
  if (library.version.known() && library.version < build.tensorrt) {
    return about_library(
        stack, library,
        {.cause = Cause::tensorrt_version_mismatch,
         .summary =
             fmt::format("TensorRT {} will be loaded, but {} needs {} or a later {}.x.",
                         library.version, build.title(), build.tensorrt, build.tensorrt.major())});
  }
  return std::nullopt;
}

void judge_code_in(const Stack& stack, const Library& library, Findings& findings) {
  for (size_t index = 0; index < stack.machine.gpus.size(); ++index) {
    const Gpu& gpu = stack.machine.gpus[index];
    // It has a table of kernels for each generation, and compiles none.
    if (gpu.capability.known() && !library.kernels.empty() &&
        library.kernels.code_for(gpu.capability, Dispatch::chosen_at_run_time) != Code::native) {
      findings.push_back(about_library(
          stack, library,
          {.cause = cause_of_no_code(library.kernels, gpu),
           .severity = severity_for(stack),
           .summary =
               fmt::format("TensorRT {} has no code for the {}.", library.version, gpu_title(gpu)),
           .gpu = index}));
    }
  }
}

}  // namespace

void judge_tensorrt(const Stack& stack, Findings& findings) {
  if (stack.runtime().tensorrt != Profile::Runtime::TensorRt::opened) {
    return;
  }
  const Build& build = stack.build;
  const auto soname = build.sonames.find("nvinfer");
  if (soname == build.sonames.end()) {
    if (stack.environment.wants_tensorrt) {
      findings.push_back({.cause = Cause::tensorrt_unsupported,
                          .subject = "tensorrt",
                          .summary = fmt::format("{}{} is built without TensorRT.", build.title(),
                                                 build.platform.is_windows() ? " for Windows" : ""),
                          .fix = {with_tensorrt(setup_elsewhere(stack.build.package->name))}});
    }
    return;
  }
  for (const Library& library : stack.environment.libraries) {
    if (library.component != "nvinfer") {
      continue;
    }
    if (auto finding = fault_of(stack, library)) {
      finding->severity = severity_for(stack);
      if (finding->fix.empty()) {
        const Remedy setup = setup_here(stack);
        const auto* command = std::get_if<Command>(&setup);
        finding->fix = {
            command != nullptr
                ? with_tensorrt(*command)
                : fmt::format("Install TensorRT {} where this build looks.", build.tensorrt)};
      }
      findings.push_back(std::move(*finding));
      return;
    }
    if (library.soname == soname->second) {
      judge_code_in(stack, library, findings);
    }
  }
}

}  // namespace gpuready::rules
