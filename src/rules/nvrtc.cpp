// The NVRTC with which a package compiles its kernels at run time.

#include "rules/advice.hpp"

namespace gpuready::rules {

void judge_nvrtc(const Stack& stack, size_t index, Findings& findings) {
  const auto& libraries = stack.environment.libraries;
  const auto nvrtc = std::ranges::find(libraries, "nvrtc", &Library::component);
  const bool has_no_code = std::ranges::any_of(findings, [&](const Finding& it) {
    return it.gpu == index && it.severity == Severity::error;
  });
  if (!stack.runtime().compiles_with_nvrtc || nvrtc == libraries.end() || has_no_code) {
    return;
  }
  const Gpu& gpu = stack.machine.gpus[index];
  const facts::Toolkit* toolkit = stack.facts.toolkit(nvrtc->version.series());
  // Machine code for its newest GPU also runs on the later ones of that generation.
  if (!nvrtc->version.known() || toolkit == nullptr ||
      gpu.capability.major() <= toolkit->newest_gpu.major()) {
    return;
  }
  Finding finding{
      .cause = Cause::gpu_too_new_for_build,
      .summary = fmt::format("{} compiles its kernels with NVRTC {}, which predates the {}.",
                             stack.build.title(), nvrtc->version.series(), gpu_title(gpu)),
      .fix = {"Install a later NVRTC, with the rest of its CUDA."}};
  finding.gpu = index;
  findings.push_back(about_library(stack, *nvrtc, std::move(finding)));
}

}  // namespace gpuready::rules
