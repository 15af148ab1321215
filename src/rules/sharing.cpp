// Whether another framework's cuDNN or NCCL has taken the place of this one's.
#include "facts/nvidia_needs.hpp"
#include "facts/sonames.hpp"
#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

void judge_package(const Stack& stack, const SharedPackage& present, Findings& findings) {
  const Build& build = stack.build;
  const auto wanted = build.cuda_packages.find(facts::package_for(build, present.component));
  if (wanted == build.cuda_packages.end()) {
    return;
  }
  const auto& [name, range] = *wanted;
  const bool foreign = present.name != name;
  if (!foreign && (range.allows(present.version) || present.brought_by.empty())) {
    return;
  }
  const bool is_cudnn = present.component == "cudnn";
  const std::string summary = fmt::format(
      "{}{} {} has replaced the {} that {} asks for, {}{}.",
      present.brought_by.empty() ? "" : stack.facts.gpu_package(present.brought_by)->title + "'s ",
      present.name, present.version, is_cudnn ? "cuDNN" : "NCCL", build.title(), name, range.str());
  const Remedies fix = present.brought_by.empty()
                           ? Remedies{setup_here(stack)}
                           : Remedies{"This finds releases that can share one:",
                                      setup_together(stack, present.brought_by)};
  for (Finding& finding : findings) {
    if (finding.severity != Severity::note && finding.cause != Cause::library_shadowed &&
        facts::component_of(finding.subject) == present.component) {
      finding.summary += " " + summary;
      finding.fix = fix;
      return;
    }
  }
  // A later one of the same CUDA serves, and one GPU makes no use of NCCL.
  const bool harms = (foreign || present.version < facts::lower_bound(range)) &&
                     (is_cudnn || stack.machine.gpus.size() > 1);
  findings.push_back({.cause = Cause::library_replaced,
                      .severity = harms ? Severity::warning : Severity::note,
                      .subject = present.name,
                      .summary = harms ? summary : summary + " That should do no harm here.",
                      .fix = harms ? fix : Remedies()});
}

}  // namespace

void judge_sharing(const Stack& stack, Findings& findings) {
  for (const SharedPackage& present : stack.environment.shared) {
    judge_package(stack, present, findings);
  }
}

}  // namespace gpuready::rules
