// Packages with CUDA code of their own, judged from their binaries alone.
#include "base/path.hpp"
#include "base/regex.hpp"
#include "rules/advice.hpp"
#include "rules/distinct_findings.hpp"
#include "rules/judge.hpp"
#include "rules/several.hpp"

namespace gpuready::rules {
namespace {

Finding about(const Extension& extension, Cause cause, const std::string& fault) {
  return {
      .cause = cause,
      .subject = extension.package,
      .summary = fmt::format("{}{} {}.", extension.package,
                             extension.version.known() ? " " + extension.version.str() : "", fault),
      .evidence = {extension.path}};
}

// A package may open its own other files by their paths, and NVIDIA's too.
void judge_needs(const Extension& extension, Findings& findings) {
  for (const Library& library : extension.failures) {
    const bool missing = library.state == Library::State::missing;
    const bool is_near = missing && !library.other_copies.empty();
    if (is_near && library.component.empty()) {
      continue;
    }
    Finding finding = about(extension, missing ? Cause::library_missing : Cause::library_damaged,
                            fmt::format("needs {}, which {}", library.soname,
                                        missing ? "the loader does not find" : "does not load"));
    finding.fix = {"Install that library, or the build of this package for the CUDA that is here."};
    append(finding.evidence, library.problem.empty() ? Strings() : Strings{library.problem});
    for (const auto& path : library.other_sonames) {
      finding.evidence.push_back("another version, which cannot stand in for it: " + path);
    }
    if (is_near) {
      finding.severity = Severity::warning;
      finding.undecided = true;
      finding.evidence.push_back("it works if something loads this first: " +
                                 library.other_copies.front().path);
      finding.fix = {
          "If it fails, import the framework first, or put that folder on LD_LIBRARY_PATH."};
    }
    findings.push_back(std::move(finding));
  }
  if (!extension.lacking_symbol.empty()) {
    const std::string& base = extension.base->title;
    Finding& finding = findings.emplace_back(
        about(extension, Cause::companion_package_mismatch,
              fmt::format("was built for another {}, and cannot be imported", base)));
    finding.evidence.push_back(
        fmt::format("this {} lacks {}", base, extension.lacking_symbol.substr(0, 200)));
    finding.fix = {fmt::format("Install its build for this {}, or build it again here.", base)};
  }
}

std::string target_settings(const Gpu& gpu, const facts::Facts& facts) {
  std::string text;
  for (const GpuPackage& package : facts.gpu_packages) {
    if (const std::string& variable = package->layout.abi.targets_variable; !variable.empty()) {
      text += fmt::format(" (for {}, {}={})", package->title, variable, gpu.capability);
    }
  }
  return text;
}

std::optional<Finding> code_fault(const Extension& extension, const Gpu& gpu,
                                  const Machine& machine, const facts::Facts& facts) {
  const Kernels& kernels = extension.kernels;
  const Code code = kernels.code_for(gpu.capability, Dispatch::every_fatbin);
  const Coverage coverage = kernels.coverage(gpu.capability);
  if (code == Code::native) {
    return std::nullopt;
  }
  Finding finding =
      about(extension, cause_of_no_code(kernels, gpu), "has no code for the " + gpu_title(gpu));
  finding.fix = {
      fmt::format("Install a build of it for compute {}, or build it with that target{}.",
                  gpu.capability, target_settings(gpu, facts))};
  const facts::Toolkit* needed = facts.first_toolkit_with_ptx(coverage.newest_ptx);
  if (code == Code::jit && needed != nullptr && machine.driver.cuda.known() &&
      machine.driver.cuda < needed->version) {
    finding = about(extension, Cause::driver_too_old,
                    fmt::format("has only PTX {} for the {}, which {} cannot compile",
                                coverage.newest_ptx, gpu_title(gpu), driver_title(machine.driver)));
    finding.fix = install_driver(machine, facts, needed->driver_on(machine.host));
  } else if (code == Code::jit) {
    finding = about(extension, Cause::kernels_compiled_on_first_use,
                    fmt::format("has only PTX for the {}, which the driver compiles on first use",
                                gpu_title(gpu)));
    finding.severity = Severity::note;
  } else if (coverage.none < kernels.fatbin_count()) {
    finding.severity = Severity::warning;
    finding.evidence.push_back(fmt::format("{} of its {} sets of kernels lack it; the rest run",
                                           coverage.none, kernels.fatbin_count()));
  }
  finding.evidence.push_back("it holds " + target_names(kernels.main_targets()));
  return finding;
}

struct Part {
  Findings findings;
  std::vector<Code> codes;  // for each GPU

  [[nodiscard]] auto rank() const {
    return std::pair(std::ranges::count(findings, Severity::error, &Finding::severity),
                     findings.size());
  }
};

Part judge_binary(const Extension& extension, const Machine& machine, const facts::Facts& facts) {
  Part part;
  judge_needs(extension, part.findings);
  if (!driver_runs(machine.driver, extension.cuda) &&
      extension.cuda.major() >= facts::kFirstMinorCompatibleCuda) {
    part.findings.push_back(about(extension, Cause::driver_too_old,
                                  fmt::format("is built on CUDA {}, which {} is too old for",
                                              extension.cuda, driver_title(machine.driver))));
    part.findings.back().fix =
        install_driver(machine, facts, facts.driver_for_cuda(extension.cuda, machine.host));
  }
  for (size_t index = 0; index < machine.gpus.size(); ++index) {
    const Gpu& gpu = machine.gpus[index];
    part.codes.push_back(extension.kernels.code_for(gpu.capability, Dispatch::every_fatbin));
    if (auto finding =
            gpu.capability.known() ? code_fault(extension, gpu, machine, facts) : std::nullopt) {
      finding->gpu = index;
      part.findings.push_back(std::move(*finding));
    }
  }
  return part;
}

using Parts = std::map<std::string, Part>;

// While one of a package's binaries serves a GPU, another that does not is a loss in part.
void add_package(const std::string& name, const Parts& parts, Judgement& judgement) {
  DistinctFindings distinct;
  for (const auto& [file, part] : parts) {
    for (const Finding& finding : part.findings) {
      if (const auto [kept, is_new] = distinct.add(finding); !is_new) {
        kept.evidence.insert(kept.evidence.begin(), finding.evidence.front());
      }
    }
  }
  Findings findings = std::move(distinct).sorted();
  std::erase_if(findings,
                [&](const Finding& it) { return it.gpu && !judgement.gpus[*it.gpu].visible; });
  PartVerdict package{.names = {name}, .gpus = judgement.gpus};
  for (size_t index = 0; index < package.gpus.size(); ++index) {
    Code best = Code::none;
    for (const auto& [file, part] : parts) {
      best = std::max(best, part.codes[index]);
    }
    Findings own;
    for (Finding& finding : findings) {
      if (finding.gpu == index && best != Code::none && means_no_code(finding.cause)) {
        finding.severity = Severity::warning;
        finding.summary.insert(0, "A part of ");
      }
      append(own, !finding.gpu || finding.gpu == index ? Findings{finding} : Findings());
    }
    GpuVerdict& gpu = package.gpus[index];
    gpu.verdict = gpu.capability.known() ? verdict_of(own) : Verdict::unknown;
    gpu.code = best;
    gpu.listed.reset();
  }
  package.verdict = verdict_of(findings);
  judgement.packages.push_back(std::move(package));
  append(judgement.findings, findings);
}

}  // namespace

void judge_extensions(const Machine& machine, const facts::Facts& facts, Judgement& judgement) {
  // Files whose names differ in their numbers alone are for different CUDAs, and one is loaded.
  std::map<std::string, Parts> packages;
  for (const Extension& extension : machine.extensions.value_or(std::vector<Extension>())) {
    const std::string file = parent_path(extension.path) + "/" +
                             join(capture_all(file_name(extension.path), R"((\D+))"), "");
    Part part = judge_binary(extension, machine, facts);
    Parts& parts = packages[extension.package];
    if (!parts.contains(file) || part.rank() < parts[file].rank()) {
      parts[file] = std::move(part);
    }
  }
  const bool stand_alone =
      !packages.empty() && std::erase_if(judgement.findings, [](const Finding& it) {
                             return it.cause == Cause::framework_missing;
                           }) > 0;
  for (size_t index = 0; stand_alone && index < judgement.gpus.size(); ++index) {
    Findings below = judgement.findings;
    std::erase_if(below, [&](const Finding& it) { return it.gpu && it.gpu != index; });
    judgement.gpus[index].verdict = verdict_of(below);
  }
  for (const auto& [name, parts] : packages) {
    add_package(name, parts, judgement);
    const PartVerdict& package = judgement.packages.back();
    // A framework runs without it.
    for (size_t index = 0; stand_alone && index < judgement.gpus.size(); ++index) {
      GpuVerdict& gpu = judgement.gpus[index];
      gpu.verdict = worse(gpu.verdict, package.gpus[index].verdict);
      gpu.listed.reset();
    }
  }
}

}  // namespace gpuready::rules
