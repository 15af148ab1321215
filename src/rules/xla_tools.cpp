// The ptxas and libdevice with which XLA compiles kernels at run time.

#include "base/shell.hpp"
#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

std::string ptxas_line(const Ptxas& ptxas) {
  return ptxas.problem.empty() ? fmt::format("{} ({})", ptxas.path, ptxas.version)
                               : fmt::format("{} {}", ptxas.path, ptxas.problem);
}

// A release that compiles with XLA by default cannot train without them.
Severity severity_of_failure(const Stack& stack) {
  return stack.behaviour.training_needs_libdevice || stack.runtime().compiles_all_work
             ? Severity::error
             : Severity::warning;
}

std::string what_fails(const Stack& stack) {
  if (stack.runtime().compiles_all_work) {
    return stack.build.name() + " compiles all its work as it runs, and that will fail.";
  }
  return stack.behaviour.training_needs_libdevice
             ? stack.runtime().when_xla_fails
             : "Code that asks for XLA may be slow or fail; ordinary training does without it.";
}

std::optional<Finding> misfit(const Stack& stack, const Ptxas& ptxas, const Gpu& gpu) {
  if (!gpu.capability.known() || ptxas.targets.empty() || has(ptxas.targets, gpu.capability)) {
    return std::nullopt;
  }
  if (gpu.capability < ptxas.targets.front()) {
    return Finding{.cause = Cause::ptxas_too_new,
                   .severity = severity_of_failure(stack),
                   .summary = fmt::format("ptxas {} has dropped the {}. {}", ptxas.version,
                                          gpu_title(gpu), what_fails(stack))};
  }
  const bool fails = stack.behaviour.ptxas_must_know_gpu;
  return Finding{
      .cause = Cause::ptxas_too_old,
      .severity = fails ? severity_of_failure(stack) : Severity::warning,
      .summary = fmt::format(
          "ptxas {} does not know the {}{}", ptxas.version, gpu_title(gpu),
          fails ? ". " + what_fails(stack) : ", so compiled code is slow to start, or fails.")};
}

// Not known where any will do.
Version oldest_ptxas(const Stack& stack) {
  const Version& oldest = stack.behaviour.oldest_ptxas;
  if (!stack.behaviour.fits_ptx_to_pips_ptxas) {
    return oldest;
  }
  for (const Ptxas& other : stack.environment.other_ptxas) {
    if (contains(other.path, "/nvidia/cuda_nvcc/")) {
      return other.version.known() ? std::min(oldest, other.version.series()) : oldest;
    }
  }
  return {};
}

Remedies replace_as_administrator(const Stack& stack) {
  return {"This replaces the toolkit's ptxas, and keeps a backup. Run it as administrator:",
          fix_here(stack, Command::Goal::replace_own_ptxas)};
}

Remedies ptxas_fix(const Stack& stack) {
  if (stack.behaviour.ptxas_folders == Strings{"{build_root}/bin"}) {
    return {fmt::format("This release looks only in {}. XLA needs that toolkit there.",
                        stack.build.toolkit_path)};
  }
  if (const auto& used = stack.environment.ptxas; stack.build.platform.is_windows()) {
    return used && stack.behaviour.tunes_with_toolkit_ptxas &&
                   same_path(used->path, stack.build.toolkit_ptxas())
               ? replace_as_administrator(stack)
               : Remedies{fix_here(stack)};
  }
  const Driver& driver = stack.machine.driver;
  if (std::ranges::any_of(stack.facts.packages, [&](const facts::Package& package) {
        return package.role == facts::Package::Role::ptxas && driver_runs(driver, package.version);
      })) {
    return {setup_here(stack)};
  }
  return {
      fmt::format("No package has a ptxas old enough for {}. Update the driver, or give `gpuready "
                  "setup` the ptxas of a CUDA {} toolkit with --ptxas FILE.",
                  driver_title(driver), stack.build.cuda.series())};
}

void judge_ptxas(const Stack& stack, Findings& findings) {
  const Environment& environment = stack.environment;
  const auto add = [&](Finding finding) {
    finding.subject = "ptxas";
    if (environment.ptxas) {
      finding.evidence.push_back("it will use " + ptxas_line(*environment.ptxas));
    } else if (!environment.ptxas_searched.empty()) {
      finding.evidence.push_back(fmt::format("it looks in {} folders, first {}",
                                             environment.ptxas_searched.size(),
                                             environment.ptxas_searched.front()));
    }
    for (const Ptxas& other : environment.other_ptxas) {
      finding.evidence.push_back("it will not use " + ptxas_line(other));
    }
    finding.fix = ptxas_fix(stack);
    findings.push_back(std::move(finding));
  };
  if (!environment.ptxas || !environment.ptxas->version.known()) {
    add({.cause = Cause::ptxas_missing,
         .severity = severity_of_failure(stack),
         .summary =
             stack.build.name() + " will find no ptxas that it can use. " + what_fails(stack)});
    return;
  }
  const Ptxas& ptxas = *environment.ptxas;
  if (!driver_runs(stack.machine.driver, ptxas.version) &&
      driver_runs(stack.machine.driver, stack.build.cuda)) {
    add({.cause = Cause::ptxas_too_new,
         .severity = severity_of_failure(stack),
         .summary = fmt::format("ptxas {} makes code that {} cannot load. {}", ptxas.version,
                                driver_title(stack.machine.driver), what_fails(stack))});
    return;
  }
  if (const Version oldest = oldest_ptxas(stack); ptxas.version < oldest) {
    add({.cause = Cause::ptxas_too_old,
         .severity = severity_of_failure(stack),
         .summary = fmt::format("{} will take ptxas {}, and needs {} or later. {}",
                                stack.build.title(), ptxas.version, oldest, what_fails(stack))});
    return;
  }
  for (size_t index = 0; index < stack.machine.gpus.size(); ++index) {
    const bool unusable = std::ranges::any_of(findings, [&](const Finding& f) {
      return f.gpu == index && (f.keeps_gpu_unlisted || (f.severity == Severity::error &&
                                                         f.subject == stack.build.package->name));
    });
    if (auto finding = misfit(stack, ptxas, stack.machine.gpus[index]); finding && !unusable) {
      finding->gpu = index;
      add(std::move(*finding));
    }
  }
}

// No setting reaches the autotuner, so a toolkit's own ptxas has to be replaced.
void judge_tuning_ptxas(const Stack& stack, Findings& findings) {
  const Environment& environment = stack.environment;
  const auto own =
      std::ranges::find(environment.other_ptxas, stack.build.toolkit_ptxas(), &Ptxas::path);
  if (!stack.behaviour.tunes_with_toolkit_ptxas || own == environment.other_ptxas.end() ||
      !environment.ptxas || std::ranges::count(findings, "ptxas", &Finding::subject) > 0) {
    return;
  }
  for (const Gpu& gpu : stack.machine.gpus) {
    if (auto finding = misfit(stack, *own, gpu);
        finding && finding->cause == Cause::ptxas_too_old) {
      finding->subject = own->path;
      finding->evidence = {"it tunes convolutions with " + ptxas_line(*own) + ", whatever is set"};
      finding->fix = stack.build.platform.is_windows()
                         ? replace_as_administrator(stack)
                         : Remedies{ShellLine{
                               "sudo " + shell_command({"cp", "--backup", "--remove-destination",
                                                        environment.ptxas->path, own->path},
                                                       Shell::posix)}};
      findings.push_back(std::move(*finding));
      return;
    }
  }
}

}  // namespace

void judge_xla_tools(const Stack& stack, Findings& findings) {
  if (stack.behaviour.ptxas_folders.empty()) {
    return;
  }
  judge_ptxas(stack, findings);
  judge_tuning_ptxas(stack, findings);
  if (stack.environment.libdevice.empty()) {
    const Strings& searched = stack.environment.libdevice_searched;
    const bool in_operations = stack.behaviour.operations_need_libdevice;
    findings.push_back(
        {.cause = Cause::libdevice_missing,
         .severity = in_operations ? Severity::error : severity_of_failure(stack),
         .subject = "libdevice.10.bc",
         .summary = stack.build.name() + " will not find libdevice. " +
                    (in_operations ? "XLA will fail, and so will some ordinary operations, with "
                                     "\"JIT compilation failed\"."
                                   : what_fails(stack)),
         .evidence = searched.empty() ? Strings() : Strings{"it looks in " + join(searched, ", ")},
         .fix = {stack.build.platform.is_windows() ? fix_here(stack) : setup_here(stack)}});
  }
}

}  // namespace gpuready::rules
