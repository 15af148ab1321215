// PyTorch and JAX each come as several packages, which must match.
#include "base/regex.hpp"
#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

void judge_jax_parts(const Stack& stack, Findings& findings) {
  const Build& build = stack.build;
  const auto& packages = stack.environment.packages;
  const auto jaxlib = packages.find("jaxlib");
  if (jaxlib == packages.end()) {
    return;
  }
  const auto range = build.requirements.find("jaxlib");
  const bool imports = range == build.requirements.end() || range->second.allows(jaxlib->second);
  Strings evidence{fmt::format("jaxlib {}", jaxlib->second)};
  Strings pins{"jaxlib==" + build.version.str()};
  bool plugin_suits = true;
  Strings rivals;
  for (const auto& [name, version] : packages) {
    const std::string variant = capture(name, R"(^jax-(cuda\d+)-(?:pjrt|plugin)$)");
    if (!variant.empty() && variant == build.variant) {
      evidence.push_back(fmt::format("{} {}", name, version));
      pins.push_back(fmt::format("{}=={}", name, build.version));
      plugin_suits = plugin_suits && version == jaxlib->second;
    } else if (!variant.empty()) {
      rivals.push_back(name);
    }
  }
  if (evidence.size() == 2) {  // a plugin comes as two packages
    plugin_suits = false;
    pins = {fmt::format("jax[{}]=={}", build.variant, build.version)};
  }
  if (!imports || !plugin_suits) {
    findings.push_back(
        {.cause = Cause::companion_package_mismatch,
         .subject = imports ? "jax-" + build.variant + "-plugin" : "jaxlib",
         .summary = imports ? "JAX's CUDA plugin does not match its jaxlib, so it fails on the GPU."
                            : build.title() + " cannot be imported with this jaxlib.",
         .evidence = evidence,
         .fix = {pip_install(stack.environment, pins)},
         .keeps_gpu_unlisted = !imports,
         .may_break_import = true});
  }
  if (!rivals.empty() && build.has_cuda) {
    findings.push_back(
        {.cause = Cause::companion_package_mismatch,
         .severity = Severity::warning,
         .subject = rivals.front(),
         .summary = "JAX has plugins for two CUDA releases, and only one can start.",
         .evidence = {"besides that for " + build.variant + ": " + join(rivals, ", ")},
         .fix = {setup_here(stack)}});
  }
}

}  // namespace

void judge_framework_parts(const Stack& stack, Findings& findings) {
  if (stack.build.package->name == kJax) {
    judge_jax_parts(stack, findings);
  }
}

}  // namespace gpuready::rules
