#include "source_build/source_plan.hpp"

#include "install/description.hpp"
#include "install/parts.hpp"
#include "resolve/search.hpp"
#include "source_build/steps/layout.hpp"

namespace gpuready::source_build {
namespace {

using facts::Package;

std::string origin_of(const resolve::Tool& tool) {
  switch (tool.origin) {
    case resolve::Tool::Origin::conda:
      return "conda-forge";
    case resolve::Tool::Origin::maker:
      return "Bazel's release";
    case resolve::Tool::Origin::distribution:
      return "this system's package";
    case resolve::Tool::Origin::container:
      return "in a container";
    default:
      return tool.path;
  }
}

std::vector<Part> stack_of(const Candidate& candidate, const BuildLayout& layout) {
  const std::string& checkout = layout.options.checkout.path;
  std::vector<Part> parts{
      {"tensorflow", layout.version, "built from " + (checkout.empty() ? "source" : checkout)},
      {"python", layout.python, layout.context.request.existing ? "already there" : "conda-forge"}};
  if (layout.source.cuda.known()) {
    const std::string& own = layout.toolkit.package.path;
    const std::string toolkit = own.empty() ? "NVIDIA's runfile" : own;
    parts.push_back(
        {"cuda", layout.source.cuda, layout.method.hermetic ? "fetched by Bazel" : toolkit});
  }
  for (const Part& part : install::library_parts(candidate)) {
    if (part.name == "cudnn" || part.name == "tensorrt" ||
        (part.name == "nccl" && !layout.nccl.root.empty())) {
      parts.push_back(part);
    }
  }
  append(parts, {{layout.compiler.name, layout.compiler.version, origin_of(layout.compiler)},
                 {"bazel", layout.bazel.version, origin_of(layout.bazel)},
                 {"numpy", layout.source.numpy, "pip"}});
  return parts;
}

bool stays_in_environment(const PlacedPackage& part) {
  return part.package.origin == Package::Origin::nvidia && !part.package.libraries.empty();
}

BuildPlan build_plan_of(const BuildLayout& layout) {
  const facts::Facts& facts = layout.context.facts;
  BuildPlan build{.source = layout.source,
                  .command = resolve::build_command_for(layout.context.request),
                  .folder = layout.options.folder,
                  .tree = layout.tree,
                  .compiler = layout.compiler.path,
                  .toolkit = layout.toolkit.root,
                  .installs_toolkit = layout.toolkit.package.origin == Package::Origin::nvidia,
                  .bazel_start = bazel_start(layout),
                  .bazel_flags = bazel_flags(layout),
                  .jobs = layout.jobs,
                  .sizes_jobs_later = layout.jobs == 0 && layout.options.remote_executor.empty(),
                  .memory_per_job = facts.building().memory_per_job,
                  .system_files = layout.method.system_files,
                  .wheel = layout.in_folder("wheel/*.whl"),
                  .wheel_folder = wheel_folder(layout)};
  for (const PlacedPackage* part : layout.parts()) {
    if (stays_in_environment(*part)) {
      build.unpacked[part->package.name] = part->root;
    }
  }
  if (const facts::System* home = resolve::home_system(layout.source, facts)) {
    build.system = home->name;
    build.image = home->image;
  }
  return build;
}

void add_container(const BuildLayout& layout, Plan& plan) {
  if (!resolve::is_host_too_new(layout.source, layout.context)) {
    return;
  }
  Request request = layout.context.request;
  request.source = true;
  request.flags.place.clear();
  const std::string command = resolve::command_for(request) + " --format dockerfile";
  if (layout.compiler.origin != resolve::Tool::Origin::container) {
    plan.alternatives.push_back(
        {fmt::format("This system is newer than CUDA {}. If the pre-flight fails, build in a "
                     "container of {}",
                     layout.source.cuda, plan.build.image),
         command});
    return;
  }
  plan.build.needs_container = true;
  plan.steps.push_back(
      {.why = "Work in a container of " + plan.build.image,
       .action = action::Manual{{"This system has no compiler old enough, unless you name one with "
                                 "--compiler. This writes the steps below as a Dockerfile:",
                                 fmt::format("$ {} >Dockerfile", command)}},
       .stage = Step::Stage::prepare,
       .blocks_install = true});
}

void add_warnings(const BuildLayout& layout, Plan& plan) {
  for (const auto& doubt : layout.method.doubts) {
    plan.findings.push_back({.cause = Cause::build_untried,
                             .severity = Severity::note,
                             .subject = "tensorflow",
                             .summary = doubt});
  }
  for (const Step& step : plan.steps) {
    if (const auto* file = step.as<action::Download>(); file != nullptr && file->sha256.empty()) {
      plan.findings.push_back(
          {.cause = Cause::download_unverified,
           .severity = Severity::warning,
           .subject = file->url,
           .summary = "No checksum is known for a file that the build would download and run.",
           .evidence = {file->url},
           .fix = {"Agree to that with --allow-unverified, or bring your own copy with "
                   "--checkout or --bazel."}});
    }
  }
}

Request request_for_wheel(const Candidate& candidate, const BuildLayout& layout, const Plan& plan) {
  Request request = layout.context.request;
  facts::Release wheel = candidate.release();
  Build& build = wheel.build;
  build = resolve::build_of(candidate, layout.context.facts);
  build.distribution = "tensorflow";
  build.version = layout.version;
  build.pythons = {layout.python};
  build.glibc = {};
  build.toolkit_path = layout.toolkit.root;
  build.cudnn = layout.cudnn.root.empty() ? build.cudnn : layout.cudnn.package.version.series();
  wheel.sizes.download = wheel.cpu_sizes.download = 0;
  request.source = request.nightly = false;
  request.wheel = std::move(wheel);
  request.wheel_path = plan.build.wheel;
  for (const PlacedPackage* part : layout.parts()) {
    if (stays_in_environment(*part)) {
      std::erase_if(request.supplied,
                    [&](const Package& other) { return other.role == part->package.role; });
      Package& unpacked = request.supplied.emplace_back(part->package);
      unpacked.origin = Package::Origin::folder;
      unpacked.path = part->root;
    }
  }
  return request;
}

// Up to the wheel. Returns the request that would then install it, which it predicts.
Request describe_source_build(const Candidate& candidate, const SourceBuild& source,
                              const Context& context, Plan& plan) {
  const BuildLayout layout(candidate, source, context);
  plan.route = Plan::Route::source;
  plan.frameworks = {candidate.gpu_package()};
  plan.stack = stack_of(candidate, layout);
  plan.prefix = context.request.prefix;
  plan.build = build_plan_of(layout);
  add_container(layout, plan);
  for (const PlacedPackage* part : layout.parts()) {
    append(plan.steps, install::missing_archive(part->package, candidate));
  }
  for (const auto steps : {tool_steps, tree_steps, part_steps, preflight_steps, bazel_steps}) {
    append(plan.steps, steps(layout));
  }
  add_warnings(layout, plan);
  return request_for_wheel(candidate, layout, plan);
}

}  // namespace

void describe_build_and_install(const Candidate& candidate, const SourceBuild& source,
                                const Context& context, Plan& plan) {
  const Context later = context.with(describe_source_build(candidate, source, context, plan));
  const resolve::ReleaseMatch wheel = later.releases().front();
  Plan rest{.gpus = plan.gpus};
  install::describe_install(later.request.cpu ? Candidate{.match = wheel}
                                              : resolve::best_for_wheel(wheel, later).candidate,
                            later, rest);
  plan.python = rest.python;
  plan.layout = rest.layout;
  const bool asks_for_conda = resolve::conda_program(context.machine).empty();
  std::ranges::copy_if(rest.steps, std::back_inserter(plan.steps), [&](const Step& step) {
    const auto* manual = step.as<action::Manual>();
    return !asks_for_conda || manual == nullptr || !manual->gets_conda;
  });
}

}  // namespace gpuready::source_build
