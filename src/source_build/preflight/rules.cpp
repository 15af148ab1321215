#include "source_build/preflight/rules.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/shell.hpp"

namespace gpuready::source_build {
namespace {

void judge_room(const Survey& survey, const BuildPlan& build, const facts::Building& building,
                Findings& findings) {
  if (survey.memory && *survey.memory < building.least_memory) {
    findings.push_back(
        {.cause = Cause::build_out_of_ram,
         .severity = survey.jobs_were_chosen ? Severity::warning : Severity::error,
         .subject = "memory",
         .summary = fmt::format("A build needs at least {} of memory, and {} is free.",
                                human_size(building.least_memory), human_size(*survey.memory)),
         .fix = {"Close other programs. Or add swap, and go ahead slowly with --jobs 1."}});
  }
  if (survey.free_space && *survey.free_space < building.least_disk) {
    findings.push_back(
        {.cause = Cause::disk_space_low,
         .severity = survey.has_earlier_output ? Severity::warning : Severity::error,
         .subject = build.folder,
         .summary = fmt::format("A build fills at least {}, and the disk of {} has {} free.",
                                human_size(building.least_disk), build.folder,
                                human_size(*survey.free_space)),
         .fix = {"Free some space, or choose a --build-dir on another disk."}});
  }
}

void judge_programs(const Survey& survey, const BuildPlan& build, Findings& findings) {
  for (const auto& file : survey.missing_files) {
    const std::string name = file_name(file);
    if (name == "nvcc") {
      findings.push_back({.cause = Cause::build_cuda_not_found,
                          .subject = file,
                          .summary = build.toolkit + " has CUDA's libraries, but no bin/nvcc.",
                          .fix = {"Leave out --cuda, and gpuready gets a whole toolkit."}});
      continue;
    }
    findings.push_back(
        {.cause = Cause::build_tool_missing,
         .subject = file,
         .summary = fmt::format("This release's build needs {}, and looks nowhere else.", file),
         .fix = {"Install it. On Debian and Ubuntu:",
                 ShellLine{"sudo apt install " + package_of(file)}}});
  }
  if (!survey.compiler_cache.empty()) {
    findings.push_back(
        {.cause = Cause::ccache_wraps_compiler,
         .subject = build.compiler,
         .summary = fmt::format("{} is really {}, which breaks TensorFlow's compiler wrapper.",
                                build.compiler, survey.compiler_cache),
         .fix = {survey.real_compiler.empty()
                     ? "Leave out --compiler, or name the real one."
                     : "Name the real one: --compiler " + shell_quote(survey.real_compiler),
                 "--disk-cache keeps compiled files between builds, as ccache would."}});
  }
  if (!survey.bazel_problem.empty()) {
    findings.push_back(
        {.cause = Cause::preflight_failed,
         .subject = "bazel",
         .summary = fmt::format("{} {}.", build.bazel_start.at(0), survey.bazel_problem)});
  }
}

void judge_tree(const Checkout& tree, const Survey& survey, Findings& findings) {
  if (survey.bazel.known() && !tree.bazel_allowed.allows(survey.bazel)) {
    findings.push_back({.cause = Cause::bazel_version,
                        .subject = "bazel",
                        .summary = fmt::format("This source takes Bazel {}, not {}.",
                                               tree.bazel_allowed.str(), survey.bazel),
                        .evidence = tree.bazel_evidence,
                        .fix = {"Let gpuready choose Bazel for this very tree: leave out --bazel, "
                                "and give --checkout " +
                                shell_quote(tree.path)}});
  }
  if (tree.passes_bin2c_path && survey.fatbinary_lacks_bin2c_path) {
    findings.push_back(
        {.cause = Cause::toolkit_version_mismatch,
         .subject = "fatbinary",
         .summary = "This source builds NCCL with --bin2c-path, an option that this CUDA lacks.",
         .fix = {fmt::format("Delete that line from {}/third_party/nccl/build_defs.bzl.tpl.",
                             tree.path)}});
  }
}

// The last word on it counts.
bool has_xla(const Strings& options) {
  bool on = false;
  for (const auto& option : options) {
    on = matches(option, "^--config=xla$|with_xla_support=true") ||
         (on && !contains(option, "with_xla_support=false"));
  }
  return on;
}

void judge_old_gpu(const Checkout& tree, const Survey& survey, const Version& gpu,
                   Findings& findings) {
  if (gpu < Version(3, 5) && has_xla(survey.bazel_options)) {
    findings.push_back(
        {.cause = Cause::gpu_too_old_for_build,
         .subject = "xla",
         .summary = fmt::format("XLA is turned on, and it cannot be built for compute {}.", gpu),
         .fix = {"Remove --config=xla or with_xla_support=true from --bazel-flag and from the "
                 "checkout's .bazelrc files."}});
  }
  std::string extra;
  for (const auto& option : survey.bazel_options) {
    extra = contains(option, "TF_EXTRA_CUDA_CAPABILITIES") ? option : extra;
  }
  if (gpu < tree.lowest_listed && !contains(extra, gpu.str())) {
    findings.push_back(
        {.cause = Cause::gpu_ignored,
         .subject = "TF_EXTRA_CUDA_CAPABILITIES",
         .summary = fmt::format("This source ignores GPUs below compute {}, even if built for {}.",
                                tree.lowest_listed, gpu),
         .fix = {fmt::format("Add --bazel-flag=--copt=-DTF_EXTRA_CUDA_CAPABILITIES={}", gpu)}});
  }
}

}  // namespace

Findings judge_survey(const Survey& survey, const BuildPlan& build, const facts::Facts& facts) {
  Findings findings;
  judge_programs(survey, build, findings);
  if (survey.checkout) {
    judge_tree(*survey.checkout, survey, findings);
    if (!survey.bazel_options.empty() && !build.source.capabilities.empty()) {
      judge_old_gpu(*survey.checkout, survey, build.source.capabilities.front(), findings);
    }
  }
  judge_room(survey, build, facts.building(), findings);
  return findings;
}

Findings judge_built_wheel(const Build& wheel, const BuildPlan& build) {
  Findings findings;
  for (const Version& capability : build.source.capabilities) {
    const Coverage coverage = wheel.kernels.coverage(capability);
    if (coverage.native > 0 &&
        wheel.kernels.code_for(capability, Dispatch::every_fatbin) != Code::none) {
      continue;
    }
    findings.push_back(
        {.cause = Cause::wheel_lacks_kernels,
         .subject = "tensorflow",
         .summary = fmt::format("The wheel was built, but it lacks machine code for compute {}.",
                                capability),
         .evidence = {wheel.kernels.empty()
                          ? "it holds no GPU code at all"
                          : fmt::format("it holds {}; {} of {} fatbins have that code",
                                        target_names(wheel.kernels.main_targets()), coverage.native,
                                        wheel.kernels.fatbin_count())},
         .fix = {"Look for a setting that overrides the targets: in --bazel-flag, ~/.bazelrc or "
                 "the checkout's .bazelrc.user."}});
  }
  return findings;
}

}  // namespace gpuready::source_build
