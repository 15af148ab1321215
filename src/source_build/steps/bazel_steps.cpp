// From a source tree to a wheel.

#include "base/path.hpp"
#include "source_build/steps/layout.hpp"

namespace gpuready::source_build {
namespace {

using Stage = Step::Stage;

std::vector<Step> package_steps(const BuildLayout& layout) {
  const std::string staging = layout.in_folder("wheel");
  const Step empty{"Clear the way for the wheel", action::Run{{"rm", "-rf", staging}},
                   Stage::package};
  Step make = layout.step(Stage::package, "Make the wheel",
                          {join_path(layout.tree, layout.method.packager), staging});
  if (layout.method.packager.empty()) {
    const std::string built = fmt::format("{}/{}/*-cp{}-*.whl", layout.tree, layout.method.wheels,
                                          arch_of(layout.python));
    make = {"Take the wheel from Bazel", action::Run{{"cp", "--no-preserve=mode", built, staging}},
            Stage::package};
  }
  make.get<action::Run>().path = staging;
  const std::string kept = wheel_folder(layout);
  return {empty,
          make,
          {"Keep it in " + kept,
           action::Run{.argv = {"cp", "--backup=numbered", staging + "/*.whl", kept}, .path = kept},
           Stage::package}};
}

}  // namespace

std::string wheel_folder(const BuildLayout& layout) {
  return layout.options.wheel_folder.empty()
             ? join_path(layout.context.request.prefix, "gpuready/wheels")
             : layout.options.wheel_folder;
}

// With no server, nothing stays running afterwards.
Strings bazel_start(const BuildLayout& layout) {
  Strings argv{layout.bazel.path, "--batch",
               "--output_base=" + BuildPlan{.folder = layout.options.folder}.bazel_output()};
  if (layout.bazel.origin ==
      resolve::Tool::Origin::maker) {  // conda's runs only from its own place
    argv.push_back("--output_user_root=" + layout.in_folder("bazel-root"));
  }
  return argv;
}

Strings bazel_flags(const BuildLayout& layout) {
  Strings flags = layout.jobs > 0 ? Strings{fmt::format("--jobs={}", layout.jobs)} : Strings();
  append(flags, {"--curses=no", "--color=no"});
  append(flags, layout.method.flags);
  for (const auto& name : layout.method.repeated) {
    if (const auto answer = layout.method.answers.find(name);
        answer != layout.method.answers.end()) {
      flags.push_back(fmt::format("--repo_env={}={}", name, answer->second));
    }
  }
  append(flags, layout.options.bazel_flags);
  return flags;
}

std::vector<Step> bazel_steps(const BuildLayout& layout) {
  std::vector<Step> steps{layout.step(Stage::configure, "Configure", {"bash", "configure"})};
  auto& configure = steps.back().get<action::Run>();
  configure.notes = layout.method.reasons;
  configure.overwrites = join_path(layout.tree, ".tf_configure.bazelrc");
  if (layout.options.clean) {
    Strings clean = bazel_start(layout);
    append(clean, {"clean", "--expunge"});
    steps.push_back(layout.step(Stage::configure, "Discard what Bazel built before", clean));
  }
  Strings build = bazel_start(layout);
  build.emplace_back("build");
  append(build, bazel_flags(layout));
  build.push_back(layout.method.target);
  steps.push_back(layout.step(
      Stage::compile,
      layout.jobs > 0 ? fmt::format("Compile, {} at a time, which takes hours", layout.jobs)
                      : "Compile, which takes hours",
      build));
  append(steps, package_steps(layout));
  return steps;
}

}  // namespace gpuready::source_build
