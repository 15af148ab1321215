#include "workflow/deep.hpp"

#include "base/path.hpp"
#include "os/files.hpp"
#include "probe/environment/package_reader.hpp"
#include "probe/host/tools.hpp"
#include "rules/advice.hpp"
#include "rules/judge.hpp"
#include "rules/several.hpp"

namespace gpuready::workflow {
namespace {

Result<std::vector<Ptxas>> assemblers(const Environment& environment, const std::string& chosen,
                                      const probe::Options& options, const facts::Facts& facts) {
  if (!chosen.empty()) {
    const Ptxas ptxas = probe::ask_ptxas(os::absolute_path(chosen), options.limit);
    if (!ptxas.problem.empty()) {
      return fail("{} {}", chosen, ptxas.problem);
    }
    return std::vector{ptxas};
  }
  std::vector<Ptxas> all = environment.other_ptxas;
  append(all, environment.ptxas ? std::vector{*environment.ptxas} : std::vector<Ptxas>());
  append(all, probe::probe_machine(root::host_target(),
                                   {.ask_driver = false, .limit = options.limit}, facts)
                  .ptxas);
  std::ranges::stable_sort(all, std::greater(), &Ptxas::version);
  return all;
}

std::string duration(double seconds) {
  return seconds < 90 ? fmt::format("{:.0f} seconds", std::max(seconds, 1.0))
                      : fmt::format("{:.0f} minutes", seconds / 60);
}

Finding finding_of(const verify::Assembly& assembly, const Build& build, const Gpu& gpu,
                   const facts::Facts& facts) {
  const std::string title = rules::gpu_title(gpu);
  const int tried = assembly.assembled + assembly.failed + assembly.untested;
  Finding finding{.cause = Cause::ptx_assembles,
                  .severity = Severity::note,
                  .subject = build.package->name,
                  .summary = fmt::format("All {} sets of kernels that the driver must compile for "
                                         "the {} assemble. One core takes about {} for them all.",
                                         tried, title, duration(assembly.seconds)),
                  .evidence = {fmt::format("{} ({}) assembled {} of {}", assembly.ptxas.path,
                                           assembly.ptxas.version, assembly.assembled, tried)}};
  for (const auto& [message, count] : assembly.messages) {
    if (finding.evidence.size() < 4) {
      finding.evidence.push_back(fmt::format("{} times: {}", count, message));
    }
  }
  if (assembly.failed > 0) {
    // A few fatbins are for one GPU alone, and others never ask for them.
    const bool fatal =
        build.kernels.code_for(gpu.capability, Dispatch::every_fatbin) == Code::none ||
        assembly.failed > build.kernels.coverage(gpu.capability).none;
    finding.summary = fmt::format(
        "{} of {}'s sets of kernels do not assemble for the {}{}. One core takes about {} for the "
        "rest.",
        assembly.failed, build.title(), title,
        fatal ? ", so their operations fail" : "; they are made for another GPU alone",
        duration(assembly.seconds));
    if (fatal) {
      finding.cause = rules::cause_of_no_code(build.kernels, gpu);
      finding.severity = Severity::error;
      finding.fix = {rules::another_build(build.package, facts)};
    }
  }
  if (assembly.untested > 0 && finding.severity == Severity::note) {
    finding.cause = Cause::ptx_not_tested;
    finding.severity = Severity::warning;
    finding.undecided = true;
    finding.summary = fmt::format("This ptxas could not try {} of {} sets of kernels for the {}.",
                                  assembly.untested, tried, title);
    finding.fix = {"Name a newer one with --ptxas FILE."};
  }
  return finding;
}

void add_for_gpu(Finding finding, size_t index, Judgement& judgement) {
  finding.gpu = index;
  const Verdict own = rules::verdict_of({finding});
  judgement.gpus[index].verdict = rules::worse(judgement.gpus[index].verdict, own);
  if (!judgement.frameworks.empty()) {  // the first is the one that was assembled
    PartVerdict& first = judgement.frameworks.front();
    finding.framework = first.names.front();
    first.gpus[index].verdict = rules::worse(first.gpus[index].verdict, own);
  }
  const auto same = std::ranges::find_if(judgement.findings, [&](const Finding& it) {
    return it.gpu == index && it.cause == finding.cause && it.severity == finding.severity &&
           it.subject == finding.subject;
  });
  if (same != judgement.findings.end()) {
    append(same->evidence, finding.evidence);
  } else {
    judgement.findings.push_back(std::move(finding));
  }
}

// What holds for one GPU holds for each of its capability.
void add(const Finding& finding, const Version& capability, Judgement& judgement) {
  for (size_t index = 0; index < judgement.gpus.size(); ++index) {
    if (judgement.gpus[index].visible && judgement.gpus[index].capability == capability) {
      add_for_gpu(finding, index, judgement);
    }
  }
  std::ranges::stable_sort(judgement.findings, {}, &Finding::severity);
  judgement.verdict = rules::overall_verdict(judgement);
  if (!judgement.frameworks.empty()) {
    PartVerdict& first = judgement.frameworks.front();
    Judgement own{.gpus = first.gpus, .findings = judgement.findings};
    std::erase_if(own.findings, [&](const Finding& it) {
      return !it.gpu || (!it.framework.empty() && it.framework != first.names.front());
    });
    own.verdict = rules::overall_verdict(own);
    first.verdict = any_decided(own.findings, Severity::error) && first.verdict != Verdict::broken
                        ? own.verdict
                        : rules::worse(first.verdict, own.verdict);
  }
}

}  // namespace

Result<std::vector<verify::Assembly>> deepen(Checked& checked, const std::string& chosen_ptxas,
                                             const probe::Options& options,
                                             const facts::Facts& facts,
                                             const verify::AssemblyProgress& progress) {
  std::vector<verify::Assembly> assemblies;
  const Environment environment = checked.machine.environment.value_or(Environment());
  if (!environment.build || !environment.build->has_cuda) {
    return assemblies;
  }
  const Strings binaries = probe::kernel_files(root::host(), environment);
  if (binaries.empty()) {
    return fail("--deep reads the framework's own files, and {} has none on this machine",
                environment.framework_path);
  }
  TRY_ASSIGN(const auto all, assemblers(environment, chosen_ptxas, options, facts));
  std::vector<Version> done;
  for (size_t index = 0; index < checked.machine.gpus.size(); ++index) {
    const Gpu& gpu = checked.machine.gpus[index];
    if (!gpu.capability.known() || !checked.judgement.gpus[index].visible ||
        has(done, gpu.capability)) {
      continue;
    }
    done.push_back(gpu.capability);
    const auto ptxas =
        std::ranges::find_if(all, [&](const Ptxas& it) { return has(it.targets, gpu.capability); });
    if (ptxas == all.end()) {
      add({.cause = Cause::ptx_not_tested,
           .severity = Severity::warning,
           .subject = "ptxas",
           .summary = fmt::format("No ptxas at hand knows the {}, so no PTX was assembled.",
                                  rules::gpu_title(gpu)),
           .fix = {"Name one with --ptxas FILE. pip's nvidia-cuda-nvcc-cu12 has one."},
           .undecided = true},
          gpu.capability, checked.judgement);
      continue;
    }
    TRY_ASSIGN(const auto assembly, verify::assemble(binaries, gpu.capability, *ptxas, progress));
    if (assembly.assembled + assembly.failed + assembly.untested > 0) {
      add(finding_of(assembly, *environment.build, gpu, facts), gpu.capability, checked.judgement);
    }
    assemblies.push_back(assembly);
  }
  return assemblies;
}

}  // namespace gpuready::workflow
