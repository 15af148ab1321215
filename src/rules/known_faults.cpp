// Builds that have code for a GPU and fail on it anyway, which no file of theirs shows.

#include "python/names.hpp"
#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

using facts::KnownFault;

bool concerns(const KnownFault& fault, const Build& build, const Gpu& gpu) {
  return fault.gpus.allows(gpu.capability) && fault.releases.allows(build.version) &&
         (!fault.package || fault.package == build.package);
}

// Null if the build holds that library itself.
const Library* copy_at_fault(const KnownFault& fault, const Environment& environment) {
  const auto found = std::ranges::find_if(environment.libraries, [&](const Library& library) {
    return !fault.library.empty() && library.component == fault.library && !library.kernels.empty();
  });
  return found == environment.libraries.end() ? nullptr : &*found;
}

bool is_sound(const Kernels& library, const KnownFault& fault) {
  return library.code_for(fault.sound_if_it_serves, Dispatch::chosen_at_run_time) == Code::native;
}

// Whether a plan for this same release would do without the fault.
bool has_sound_build(const KnownFault& fault, const Stack& stack, const Gpu& gpu) {
  const Build& build = stack.build;
  return std::ranges::any_of(
      stack.facts.releases_of(build.package, build.platform), [&](const facts::Release& it) {
        return has(it.patches, build.version) && !fault.cuda.allows(it.build.cuda.series()) &&
               driver_runs(stack.machine.driver, it.build.cuda) &&
               it.build.kernels.code_for(gpu.capability, Dispatch::every_fatbin) != Code::none;
      });
}

Remedies way_out(const KnownFault& fault, const Stack& stack, const Gpu& gpu) {
  const Build& build = stack.build;
  if (has_sound_build(fault, stack, gpu)) {
    return {"Another build of this release does not have the fault:",
            setup_elsewhere(
                fmt::format("{}=={}", build.package->name, without_label(build.version.str())))};
  }
  return {another_build(build.package, stack.facts)};
}

std::optional<Finding> finding_of(const KnownFault& fault, const Stack& stack, const Gpu& gpu) {
  const Build& build = stack.build;
  const Library* library = copy_at_fault(fault, stack.environment);
  if (library != nullptr ? is_sound(library->kernels, fault)
                         : !fault.cuda.allows(build.cuda.series())) {
    return std::nullopt;
  }
  Finding finding{.cause = Cause::build_fails_on_gpu,
                  .severity = fault.stops_training ? Severity::error : Severity::warning,
                  .subject = build.package->name,
                  .summary = fmt::format("{} has a known fault on the {}. {}", build.title(),
                                         gpu_title(gpu), fault.effect)};
  if (fault.last_seen.known() &&
      (build.version > fault.last_seen || contains(build.distribution, "-nightly"))) {
    finding.severity = Severity::warning;
    finding.summary = fmt::format("{} {} has a fault on the {}, which this release may share. {}",
                                  build.name(), fault.last_seen, gpu_title(gpu), fault.effect);
    finding.fix = {"`gpuready verify` shows whether it does."};
    return finding;
  }
  // One that pins its libraries cannot take a later CUDA's.
  finding.fix = library != nullptr && stack.runtime().takes_any_cuda && !build.self_built
                    ? Remedies{setup_here(stack)}
                    : way_out(fault, stack, gpu);
  return library != nullptr ? about_library(stack, *library, std::move(finding)) : finding;
}

}  // namespace

void judge_known_faults(const Stack& stack, size_t index, Findings& findings) {
  const Gpu& gpu = stack.machine.gpus[index];
  const auto is_lost = [&] {
    return std::ranges::any_of(findings, [&](const Finding& it) {
      return it.gpu == index && it.severity == Severity::error;
    });
  };
  for (const KnownFault& fault : stack.facts.faults) {
    if (!gpu.capability.known() || !concerns(fault, stack.build, gpu) || is_lost()) {
      continue;
    }
    if (auto finding = finding_of(fault, stack, gpu)) {
      finding->gpu = index;
      findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace gpuready::rules
