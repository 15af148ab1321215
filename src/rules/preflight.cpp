#include "rules/preflight.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/shell.hpp"

namespace gpuready::rules {
namespace {

void judge_room(const Site& site, const Workshop& workshop, const facts::Building& building,
                Findings& findings) {
  if (site.memory && *site.memory < building.least_memory) {
    findings.push_back(
        {.cause = Cause::build_out_of_ram,
         .severity = site.jobs_were_chosen ? Severity::warning : Severity::error,
         .subject = "memory",
         .summary = fmt::format("A build needs at least {} of memory, and {} is free.",
                                human_size(building.least_memory), human_size(*site.memory)),
         .fix = {"Close other programs. Or add swap, and go ahead slowly with --jobs 1."}});
  }
  if (site.free_space && *site.free_space < building.least_disk) {
    findings.push_back(
        {.cause = Cause::disk_space_low,
         .severity = site.has_earlier_output ? Severity::warning : Severity::error,
         .subject = workshop.folder,
         .summary = fmt::format("A build fills at least {}, and the disk of {} has {} free.",
                                human_size(building.least_disk), workshop.folder,
                                human_size(*site.free_space)),
         .fix = {"Free some space, or choose a --build-dir on another disk."}});
  }
}

void judge_programs(const Site& site, const Workshop& workshop, Findings& findings) {
  for (const auto& file : site.missing_files) {
    const std::string name = file_name(file);
    if (name == "nvcc") {
      findings.push_back({.cause = Cause::build_cuda_not_found,
                          .subject = file,
                          .summary = workshop.toolkit + " has CUDA's libraries, but no bin/nvcc.",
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
  if (!site.compiler_cache.empty()) {
    findings.push_back(
        {.cause = Cause::ccache_wraps_compiler,
         .subject = workshop.compiler,
         .summary = fmt::format("{} is really {}, which breaks TensorFlow's compiler wrapper.",
                                workshop.compiler, site.compiler_cache),
         .fix = {site.real_compiler.empty()
                     ? "Leave out --compiler, or name the real one."
                     : "Name the real one: --compiler " + shell_quote(site.real_compiler),
                 "--disk-cache keeps compiled files between builds, as ccache would."}});
  }
  if (!site.bazel_problem.empty()) {
    findings.push_back(
        {.cause = Cause::preflight_failed,
         .subject = "bazel",
         .summary = fmt::format("{} {}.", workshop.bazel_start.at(0), site.bazel_problem)});
  }
}

void judge_tree(const Checkout& tree, const Site& site, Findings& findings) {
  if (site.bazel.known() && !tree.bazel_allowed.allows(site.bazel)) {
    findings.push_back({.cause = Cause::bazel_version,
                        .subject = "bazel",
                        .summary = fmt::format("This source takes Bazel {}, not {}.",
                                               tree.bazel_allowed.str(), site.bazel),
                        .evidence = tree.bazel_evidence,
                        .fix = {"Let gpuready choose Bazel for this very tree: leave out --bazel, "
                                "and give --checkout " +
                                shell_quote(tree.path)}});
  }
  if (tree.passes_bin2c_path && site.fatbinary_lacks_bin2c_path) {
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

void judge_old_gpu(const Checkout& tree, const Site& site, const Version& gpu, Findings& findings) {
  if (gpu < Version(3, 5) && has_xla(site.bazel_options)) {
    findings.push_back(
        {.cause = Cause::gpu_too_old_for_build,
         .subject = "xla",
         .summary = fmt::format("XLA is turned on, and it cannot be built for compute {}.", gpu),
         .fix = {"Remove --config=xla or with_xla_support=true from --bazel-flag and from the "
                 "checkout's .bazelrc files."}});
  }
  std::string extra;
  for (const auto& option : site.bazel_options) {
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

Findings judge_site(const Site& site, const Workshop& workshop, const facts::Facts& facts) {
  Findings findings;
  judge_programs(site, workshop, findings);
  if (site.checkout) {
    judge_tree(*site.checkout, site, findings);
    if (!site.bazel_options.empty() && !workshop.source.capabilities.empty()) {
      judge_old_gpu(*site.checkout, site, workshop.source.capabilities.front(), findings);
    }
  }
  judge_room(site, workshop, facts.building(), findings);
  return findings;
}

Findings judge_built_wheel(const Build& build, const Workshop& workshop) {
  Findings findings;
  for (const Version& capability : workshop.source.capabilities) {
    const Coverage coverage = build.kernels.coverage(capability);
    if (coverage.native > 0 &&
        build.kernels.code_for(capability, Dispatch::every_fatbin) != Code::none) {
      continue;
    }
    findings.push_back(
        {.cause = Cause::wheel_lacks_kernels,
         .subject = "tensorflow",
         .summary = fmt::format("The wheel was built, but it lacks machine code for compute {}.",
                                capability),
         .evidence = {build.kernels.empty()
                          ? "it holds no GPU code at all"
                          : fmt::format("it holds {}; {} of {} fatbins have that code",
                                        target_names(build.kernels.main_targets()), coverage.native,
                                        build.kernels.fatbin_count())},
         .fix = {"Look for a setting that overrides the targets: in --bazel-flag, ~/.bazelrc or "
                 "the checkout's .bazelrc.user."}});
  }
  return findings;
}

}  // namespace gpuready::rules
