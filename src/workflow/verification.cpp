#include "workflow/verification.hpp"

#include "model/visibility.hpp"
#include "rules/gpu_access.hpp"
#include "rules/judge.hpp"
#include "verify/runs.hpp"
#include "verify/script.hpp"
#include "verify/verdict.hpp"

namespace gpuready::workflow {
namespace {

constexpr std::chrono::minutes kLimit(15);
constexpr std::chrono::minutes kLimitWithJit(90);

struct Verifier {
  const Machine& machine;
  const std::vector<Environment>& frameworks;
  Findings checked;
  const explain::Rulebook& book;
  const facts::Facts& facts;
  Verification result;

  // Whether all went well.
  bool add(const verify::Run& ended) {
    const verify::Run run = verify::with_doubts(ended, machine, book, facts);
    append(result.checks, run.checks);
    Findings faults = checked;
    const std::string framework = run.checks.front().framework;
    std::erase_if(faults, [&](const Finding& it) {
      return !it.framework.empty() && it.framework != framework;
    });
    for (Finding& finding : verify::findings_of(run, machine, faults, book, facts)) {
      finding.framework = frameworks.size() > 1 ? framework : "";
      result.findings.push_back(std::move(finding));
    }
    result.log += run.log;
    return std::ranges::none_of(run.checks, &verify::Check::failed);
  }

  void add_frameworks(size_t index, bool jit, const Proof& proof,
                      const std::function<void(const std::string&)>& progress) {
    for (const Environment& environment : frameworks) {
      add_framework(environment, index, jit, proof, progress);
    }
  }

  void add_framework(const Environment& environment, size_t index, bool jit, const Proof& proof,
                     const std::function<void(const std::string&)>& progress) {
    const auto loading =
        jit && proof.fills_jit_cache ? verify::Loading::everything : verify::Loading::as_needed;
    progress(
        fmt::format("GPU {}: running {}{}", index, framework_title(environment.framework),
                    jit ? ". The driver compiles its kernels, which can take many minutes" : ""));
    const auto limit = proof.limit.value_or(jit ? kLimitWithJit : kLimit);
    if (loading == verify::Loading::everything && environment.framework == kTensorFlow) {
      add(verify::run_jit_cache_fill(machine, environment, index, limit));
    }
    add(verify::run_framework(machine, environment, index, loading, limit));
  }

  void add_script(const verify::ScriptResult& script) {
    if (script.obstacle) {
      append(result.checks, script.run.checks);
      result.findings.push_back(*script.obstacle);
      result.log += script.run.log;
    } else {
      add(script.run);
    }
    append(result.findings, script.notes);
  }

  void add_checked(const std::function<bool(const Finding&)>& wanted) {
    std::ranges::copy_if(checked, std::back_inserter(result.findings), wanted);
  }
};

bool is_fault(const Finding& finding) {
  return finding.severity == Severity::error || finding.undecided;
}

bool lacks_framework(const Finding& finding) {
  return finding.cause == Cause::framework_missing ||
         finding.cause == Cause::framework_unreadable || finding.cause == Cause::python_failed;
}

// Beside one with CUDA, a framework for the CPU alone is not expected to use the GPU.
std::vector<Environment> frameworks_to_run(const Machine& machine, const Proof& proof) {
  std::vector<Environment> all = machine.environments();
  std::erase_if(all, [](const Environment& it) { return !it.build; });
  const auto has_cuda = [](const Environment& it) { return it.build && it.build->has_cuda; };
  if (!proof.cpu && std::ranges::any_of(all, has_cuda)) {
    std::erase_if(all, std::not_fn(has_cuda));
  }
  return all;
}

Findings machine_faults(const Machine& machine, const facts::Facts& facts) {
  Findings findings = rules::judge_machine(machine, facts);
  std::erase_if(findings, std::not_fn(is_fault));
  for (Finding& finding : findings) {
    if (finding.cause == Cause::no_gpu) {  // a GPU that is only described runs nothing
      finding.fix = {"Run this where the GPU is. To check the CPU here, add --cpu."};
    }
  }
  return findings;
}

using Space = std::unique_ptr<execute::ScriptSpace>;

// The finding says why the script may not run.
tl::expected<Space, Finding> space_for_script(const Proof& proof) {
  Result<Space> view = fail("you chose --in-place");
  if (!proof.script_in_place) {
    view = execute::private_space(proof.script);
  }
  if (view) {
    return std::move(*view);
  }
  Finding finding{
      .cause = Cause::script_not_run,
      .severity = Severity::warning,
      .subject = "script",
      .summary = "Nothing was run, since the script could change your files.",
      .evidence = {fmt::format("It cannot have a private view of them: {}.", view.error().message)},
      .undecided = true};
  Result<execute::RealSpace> real = execute::real_space(proof.script);
  if (!real) {
    finding.evidence.push_back(fmt::format("Also, {}.", real.error().message));
    finding.fix = {"Put the script in a folder of its own, and run this there."};
    return tl::unexpected(finding);
  }
  append(finding.evidence, real->risks);
  if (const std::string refusal = proof.refusal_of(finding.evidence); !refusal.empty()) {
    finding.fix = {refusal};
    return tl::unexpected(finding);
  }
  return std::move(real->space);
}

}  // namespace

bool Verification::passed() const {
  return !checks.empty() && std::ranges::none_of(checks, &verify::Check::failed) &&
         std::ranges::none_of(findings, is_fault);
}

bool has_gpu_to_verify(const Machine& machine) {
  return !machine.driver.described && std::ranges::count(machine.gpus, "driver", &Gpu::source) > 0;
}

Result<Verification> run_verification(const Checked& checked, const Proof& proof, const Wish& wish,
                                      const std::string& facts_folder, const facts::Facts& facts,
                                      const std::function<void(const std::string&)>& progress) {
  TRY_ASSIGN(const explain::Rulebook book, explain::load_rulebook(facts_folder));
  const auto& [machine, judgement] = checked;
  const Environment environment = machine.environment.value_or(Environment());
  const std::vector<Environment> frameworks = frameworks_to_run(machine, proof);
  Verifier verifier{machine, frameworks, judgement.findings, book, facts};
  if (proof.cpu) {
    verifier.checked = rules::judge_installed_for_cpu(machine, facts).findings;
    for (const Environment& framework : frameworks) {
      progress(fmt::format("Running {} on the CPU", framework_title(framework.framework)));
      verifier.add(verify::run_framework(machine, framework, {}, verify::Loading::as_needed,
                                         proof.limit.value_or(kLimit)));
    }
    verifier.add_checked(lacks_framework);
    return verifier.result;
  }
  verifier.result.findings = machine_faults(machine, facts);
  const bool wants_framework = !proof.driver_only && (environment.build || proof.script.empty());
  bool sound = has_gpu_to_verify(machine);
  // Any question comes before the long checks.
  const auto space = sound && !proof.script.empty() ? space_for_script(proof) : Space();
  if (!space) {
    verifier.result.findings.push_back(space.error());
    return verifier.result;
  }
  for (const size_t index : visible_gpus(machine, machine.variables)) {
    progress(fmt::format("GPU {}: running a kernel through the driver", index));
    if (!verifier.add(verify::run_driver(machine, index, wish.probing.limit))) {
      sound = false;
    } else if (wants_framework && environment.build) {
      verifier.add_frameworks(index, judgement.gpus[index].code == Code::jit, proof, progress);
    }
  }
  if (sound && verifier.result.checks.empty()) {
    verifier.result.findings.push_back(
        rules::why_all_are_hidden(machine, machine.variables.at(kVisibleDevices)));
  } else if (sound && !proof.script.empty()) {
    progress("Running the script up to three times, with and without the GPU");
    std::erase_if(verifier.checked, lacks_framework);
    TRY_ASSIGN(const verify::ScriptResult script,
               verify::run_script(environment.python.path, proof.script, **space,
                                  proof.limit.value_or(kLimitWithJit)));
    verifier.add_script(script);
  } else if (sound && wants_framework && !environment.build) {
    verifier.add_checked(lacks_framework);
  }
  std::ranges::stable_sort(verifier.result.findings, {}, &Finding::severity);
  return verifier.result;
}

}  // namespace gpuready::workflow
