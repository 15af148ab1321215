#include "source_build/run/failure.hpp"

#include "base/regex.hpp"
#include "base/shell.hpp"
#include "explain/diagnosis.hpp"
#include "explain/scanner.hpp"

namespace gpuready::source_build {
namespace {

// `explain` advises on a build by hand, whose variables and PATH this one does not take.
Remedies fix_for(const Finding& finding, const Plan& plan) {
  const BuildPlan& build = plan.build;
  const std::string container = fmt::format(
      "Or build in a container of {}: `gpuready plan` with --source --format "
      "dockerfile writes it.",
      build.image);
  const std::map<Cause, Remedies> fixes{
      {Cause::build_out_of_ram,
       {build.jobs == 1 ? "Add swap, and run this again. What was built is kept."
                        : fmt::format("Run this again with --jobs {}. What was built is kept.",
                                      std::max(build.jobs / 2, 1))}},
      {Cause::host_compiler_too_new,
       {"Leave out --compiler, or name an older one with it.", container}},
      {Cause::ccache_wraps_compiler, {"Leave out --compiler, or name the real one."}},
      {Cause::bazel_version, {"Leave out --bazel, or name another with it."}},
      {Cause::system_runtime_too_old,
       {"Name this system's own compiler with --compiler.", container}},
      {Cause::numpy_too_new_for_source,
       {"Give the build its NumPy again:",
        Install{.python = build.folder + "/tools/bin/python",
                .has_pip = true,
                .requirements = {"numpy<=" + build.source.numpy.str()}}}},
      {Cause::build_cuda_not_found,
       {"Install that part's development package (-dev or -devel), or name a whole copy with "
        "--cuda, --cudnn or --tensorrt. A private copy lacks nothing: leave those options out."}}};
  const auto found = fixes.find(finding.cause);
  return found == fixes.end() ? finding.fix : found->second;
}

// The first errors, or else the end.
Strings telling_lines(const std::string& output) {
  constexpr size_t kLines = 6;
  constexpr size_t kWidth = 400;
  Strings lines = capture_all(output, R"((?m)^(.*\b(?:error|ERROR|fatal|FATAL)\b.*)$)");
  if (lines.empty()) {
    lines = capture_all(output, R"((?m)^(.*\S.*)$)");
    lines.erase(lines.begin(), lines.end() - static_cast<long>(std::min(lines.size(), kLines)));
  }
  lines.resize(std::min(lines.size(), kLines));
  for (auto& line : lines) {
    line = printable(line.substr(0, kWidth));
  }
  return lines;
}

}  // namespace

Findings explain_failure(const Step& step, const execute::StepFailure& failure, const Plan& plan,
                         const explain::Rulebook& book, const facts::Facts& facts) {
  const SourceBuild& source = plan.build.source;
  explain::Values known{{"tensorflow", "yes"}, {"building", "yes"}, {"bazel_build", "yes"}};
  if (!source.capabilities.empty()) {
    known["cuda"] = source.cuda.str();
  }
  explain::Reading reading{.has_line_numbers = false};
  explain::Scanner scanner(book, reading.sightings);
  // A shell would add such a line to a log.
  scanner.feed(failure.output + "\n" + failure.message + "\n");
  scanner.finish();
  Findings findings = explain::diagnose(reading, known, book, facts).findings;
  std::erase_if(findings, [](const Finding& it) { return it.severity != Severity::error; });
  if (findings.empty()) {
    findings.push_back(
        {.cause = step.cause.value_or(Cause::build_failed),
         .subject = std::string(name_of(step.stage)),
         .summary = !step.cause ? "This step failed, and gpuready does not know the cause."
                                : "TensorFlow's own build would fail as this step did.",
         .evidence = telling_lines(failure.output.empty() ? failure.message : failure.output)});
  }
  for (Finding& finding : findings) {
    finding.fix = fix_for(finding, plan);
  }
  return findings;
}

}  // namespace gpuready::source_build
