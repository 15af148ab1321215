// Whether a release can be built with these tools, for these GPUs.

#include "resolve/build_tools.hpp"

namespace gpuready::resolve {
namespace {

void judge_target(const GpuPackage& package, const SourceBuild& source, const facts::Recipe& recipe,
                  const facts::Toolkit& toolkit, const Version& capability, Findings& findings) {
  if (capability < recipe.oldest_gpu) {
    findings.push_back(
        {.cause = Cause::gpu_too_old_for_build,
         .subject = package->name,
         .summary = fmt::format("{} {} cannot be built below compute {}.", package->title,
                                source.release.series(), recipe.oldest_gpu)});
  } else if (!toolkit.targets(capability)) {
    findings.push_back({.cause = capability < toolkit.oldest_gpu ? Cause::gpu_too_old_for_build
                                                                 : Cause::toolkit_too_old_for_gpu,
                        .subject = "cuda",
                        .summary = fmt::format(
                            "{} {} builds on CUDA {}, which cannot target compute {}.",
                            package->title, source.release.series(), toolkit.version, capability)});
  }
}

Findings judge_cuda(const GpuPackage& package, const SourceBuild& source,
                    const facts::Recipe& recipe, const facts::Facts& facts) {
  const facts::Toolkit* toolkit = facts.toolkit(source.cuda);
  if (toolkit == nullptr || !has(recipe.cuda, source.cuda)) {
    return {{.cause = Cause::toolkit_version_mismatch,
             .subject = "cuda",
             .summary = fmt::format("{} {} is not known to build on CUDA {}.", package->title,
                                    source.release.series(), source.cuda)}};
  }
  Findings findings;
  for (const Version& capability : source.capabilities) {
    judge_target(package, source, recipe, *toolkit, capability, findings);
  }
  if (source.compiler == "gcc" && source.compiler_version.major() > toolkit->newest_gcc) {
    findings.push_back(
        {.cause = Cause::host_compiler_too_new,
         .subject = "gcc",
         .summary = fmt::format("CUDA {} takes GCC {} or older, not {}.", source.cuda,
                                toolkit->newest_gcc, source.compiler_version),
         .fix = {"Leave out --compiler, and gpuready gets one that suits."}});
  }
  return findings;
}

}  // namespace

Findings judge_source_build(const GpuPackage& package, const SourceBuild& source,
                            const facts::Facts& facts) {
  const facts::Recipe* recipe = facts.recipe(source.release);
  const Version release = source.release.series();
  if (recipe == nullptr) {
    return {{.cause = Cause::release_not_measured,
             .subject = package->name,
             .summary = fmt::format("gpuready does not know how {} is built.", release)}};
  }
  Findings findings =
      source.cuda.known() ? judge_cuda(package, source, *recipe, facts) : Findings();
  const bool by_checkout = !source.bazel_allowed.clauses().empty();
  if (const VersionRange& allowed = by_checkout ? source.bazel_allowed : recipe->bazel_allowed;
      !allowed.allows(source.bazel)) {
    findings.push_back({.cause = Cause::bazel_version,
                        .subject = "bazel",
                        .summary = fmt::format(
                            "{} takes Bazel {}, not {}.",
                            by_checkout ? "This checkout" : package->title + " " + release.str(),
                            allowed.str(), source.bazel),
                        .fix = {"Leave out --bazel, and gpuready gets one that suits."}});
  }
  return findings;
}

}  // namespace gpuready::resolve
