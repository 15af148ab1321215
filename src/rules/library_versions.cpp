// The versions of the libraries that load, against the build's and the driver's.

#include "base/path.hpp"
#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

const Library* loaded(const Stack& stack, const std::string& component) {
  const auto soname = stack.build.sonames.find(component);
  for (const Library& library : stack.environment.libraries) {
    if (soname != stack.build.sonames.end() && library.soname == soname->second &&
        library.state == Library::State::loaded) {
      return &library;
    }
  }
  return nullptr;
}

Finding driver_too_old(const Stack& stack, const std::string& what, const Version& cuda) {
  const Version needed = stack.facts.driver_for_cuda(cuda, stack.machine.host);
  return {.cause = Cause::driver_too_old,
          .subject = "driver",
          .summary = fmt::format("{} is built on CUDA {}, which {} is too old for.", what,
                                 cuda.series(), driver_title(stack.machine.driver)),
          .fix = install_driver(stack.machine, stack.facts, needed, stack.build.package),
          .keeps_gpu_unlisted = !stack.runtime().lists_gpu_on_old_driver};
}

// Of any release, with code for a GPU here. Changing the build is far less work than the driver.
bool has_variant_for_driver(const Stack& stack) {
  const auto& gpus = stack.machine.gpus;
  const auto suits = [&](const facts::Release& release) {
    const Build& other = release.build;
    return !other.variant.empty() && driver_runs(stack.machine.driver, other.cuda) &&
           (gpus.empty() || std::ranges::any_of(gpus, [&](const Gpu& gpu) {
              return other.kernels.code_for(gpu.capability, Dispatch::every_fatbin) != Code::none;
            }));
  };
  return !stack.runtime().takes_any_cuda &&
         std::ranges::any_of(stack.facts.releases_of(stack.build.package, stack.build.platform),
                             suits);
}

void judge_cudart(const Stack& stack, Findings& findings) {
  const Build& build = stack.build;
  if (!driver_runs(stack.machine.driver, build.cuda)) {
    findings.push_back(driver_too_old(stack, build.title(), build.cuda));
    if (has_variant_for_driver(stack)) {
      findings.back().fix = {
          "This changes to a build that the driver runs:",
          fix_here(stack, Command::Goal::change_build),
          fmt::format("To keep this build instead, you need driver {} or later.",
                      stack.facts.driver_for_cuda(build.cuda, stack.machine.host).major())};
    }
  }
  const Library* cudart = loaded(stack, "cudart");
  if (cudart != nullptr && cudart->version.known() &&
      cudart->version.series() < build.cuda.series()) {
    findings.push_back(about_library(
        stack, *cudart,
        {.cause = Cause::toolkit_version_mismatch,
         .severity = Severity::warning,
         .summary = fmt::format("The CUDA runtime is {}, older than the {} that {} was built with. "
                                "Some operations may fail.",
                                cudart->version.series(), build.cuda.series(), build.title()),
         .fix = {setup_here(stack)}}));
  }
}

// cuDNN has one soname for every CUDA release; the version of its PTX tells them apart.
Version cuda_of_cudnn(const Stack& stack) {
  Version newest;
  for (const Library& library : stack.environment.libraries) {
    if (const auto versions = library.kernels.ptx_versions();
        library.component == "cudnn" && !versions.empty()) {
      newest = std::max(newest, versions.back());
    }
  }
  const facts::Toolkit* toolkit =
      newest.known() ? stack.facts.first_toolkit_with_ptx(newest) : nullptr;
  return toolkit != nullptr ? toolkit->version : Version();
}

std::optional<Finding> cudnn_fault(const Stack& stack, const Library& cudnn) {
  const Build& build = stack.build;
  Finding finding{.cause = Cause::cudnn_version_mismatch, .fix = {setup_here(stack)}};
  if (!cudnn.version.known()) {
    finding.summary =
        fmt::format("{} needs cuDNN {} or a later {}.x, and nothing says which this is.",
                    build.title(), build.cudnn, build.cudnn.major());
    finding.severity = Severity::warning;
    finding.undecided = true;
    return finding;
  }
  if (cudnn.version.major() != build.cudnn.major() || cudnn.version < build.cudnn.series()) {
    finding.summary = fmt::format(
        "cuDNN {} will be loaded, but {} needs {} or a later {}.x. The GPU "
        "is listed, and convolutions fail.",
        cudnn.version, build.title(), build.cudnn, build.cudnn.major());
    return finding;
  }
  if (const Version cuda = cuda_of_cudnn(stack); cuda.major() > build.cuda.major()) {
    const bool runs = driver_runs(stack.machine.driver, cuda);
    finding.summary =
        fmt::format("This cuDNN is the one for CUDA {}, and {} uses CUDA {}.{}", cuda.major(),
                    build.title(), build.cuda.major(), runs ? "" : " The driver cannot run it.");
    finding.severity = runs ? Severity::warning : Severity::error;
    finding.fix = {reinstall(stack, {.soname = cudnn.soname, .component = "cudnn"})};
    return finding;
  }
  return std::nullopt;
}

void judge_cudnn(const Stack& stack, Findings& findings) {
  const Library* cudnn = loaded(stack, "cudnn");
  // A part that does not load is the fault; what takes its place would only add noise.
  const bool incomplete = std::ranges::any_of(stack.environment.libraries, [](const Library& part) {
    return part.component == "cudnn" && part.state != Library::State::loaded;
  });
  // One that came inside the package's own folder is the right one, whether or not it says so.
  if (cudnn == nullptr || incomplete ||
      is_inside(cudnn->path, stack.environment.framework_path + "/lib")) {
    return;
  }
  if (auto fault = cudnn_fault(stack, *cudnn)) {
    findings.push_back(about_library(stack, *cudnn, std::move(*fault)));
    return;
  }
  for (const Library& part : stack.environment.libraries) {
    if (part.component == "cudnn" && part.version.known() &&
        part.version.series() != cudnn->version.series()) {
      findings.push_back(about_library(
          stack, part,
          {.cause = Cause::cudnn_version_mismatch,
           .summary =
               fmt::format("cuDNN {} will load a part of cuDNN {}.", cudnn->version, part.version),
           .evidence = {library_origin(*cudnn)},
           .fix = {reinstall(stack, {.soname = cudnn->soname, .component = "cudnn"})}}));
      return;
    }
  }
}

void note_hidden_copies(const Stack& stack, Findings& findings) {
  Finding note{.cause = Cause::library_shadowed,
               .severity = Severity::note,
               .summary = "Some libraries come from outside this environment, which has its own."};
  for (const Library& library : stack.environment.libraries) {
    if (hidden_copy(stack, library) != nullptr) {
      note.subject = note.subject.empty() ? library.soname : note.subject;
      note.evidence.push_back(library_origin(library));
    }
  }
  if (!note.evidence.empty() && std::ranges::count(findings, note.cause, &Finding::cause) == 0) {
    findings.push_back(std::move(note));
  }
}

}  // namespace

void judge_library_versions(const Stack& stack, Findings& findings) {
  judge_cudart(stack, findings);
  judge_cudnn(stack, findings);
  note_hidden_copies(stack, findings);
}

}  // namespace gpuready::rules
