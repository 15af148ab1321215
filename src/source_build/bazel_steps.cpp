// From a source tree to a wheel.

#include "base/path.hpp"
#include "source_build/bench.hpp"

namespace gpuready::source_build {
namespace {

using Stage = Step::Stage;

std::vector<Step> package_steps(const Bench& bench) {
  const std::string staging = bench.in_folder("wheel");
  const Step empty{"Clear the way for the wheel", action::Run{{"rm", "-rf", staging}},
                   Stage::package};
  Step make = bench.step(Stage::package, "Make the wheel",
                         {join_path(bench.tree, bench.method.packager), staging});
  if (bench.method.packager.empty()) {
    const std::string built =
        fmt::format("{}/{}/*-cp{}-*.whl", bench.tree, bench.method.wheels, arch_of(bench.python));
    make = {"Take the wheel from Bazel", action::Run{{"cp", "--no-preserve=mode", built, staging}},
            Stage::package};
  }
  make.get<action::Run>().path = staging;
  const std::string kept = wheel_folder(bench);
  return {empty,
          make,
          {"Keep it in " + kept,
           action::Run{.argv = {"cp", "--backup=numbered", staging + "/*.whl", kept}, .path = kept},
           Stage::package}};
}

}  // namespace

std::string wheel_folder(const Bench& bench) {
  return bench.options.wheel_folder.empty()
             ? join_path(bench.context.request.prefix, "gpuready/wheels")
             : bench.options.wheel_folder;
}

// With no server, nothing stays running afterwards.
Strings bazel_start(const Bench& bench) {
  Strings argv{bench.bazel.path, "--batch",
               "--output_base=" + Workshop{.folder = bench.options.folder}.bazel_output()};
  if (bench.bazel.origin == resolve::Tool::Origin::maker) {  // conda's runs only from its own place
    argv.push_back("--output_user_root=" + bench.in_folder("bazel-root"));
  }
  return argv;
}

Strings bazel_flags(const Bench& bench) {
  Strings flags = bench.jobs > 0 ? Strings{fmt::format("--jobs={}", bench.jobs)} : Strings();
  append(flags, {"--curses=no", "--color=no"});
  append(flags, bench.method.flags);
  for (const auto& name : bench.method.repeated) {
    if (const auto answer = bench.method.answers.find(name); answer != bench.method.answers.end()) {
      flags.push_back(fmt::format("--repo_env={}={}", name, answer->second));
    }
  }
  append(flags, bench.options.bazel_flags);
  return flags;
}

std::vector<Step> bazel_steps(const Bench& bench) {
  std::vector<Step> steps{bench.step(Stage::configure, "Configure", {"bash", "configure"})};
  auto& configure = steps.back().get<action::Run>();
  configure.notes = bench.method.reasons;
  configure.overwrites = join_path(bench.tree, ".tf_configure.bazelrc");
  if (bench.options.clean) {
    Strings clean = bazel_start(bench);
    append(clean, {"clean", "--expunge"});
    steps.push_back(bench.step(Stage::configure, "Discard what Bazel built before", clean));
  }
  Strings build = bazel_start(bench);
  build.emplace_back("build");
  append(build, bazel_flags(bench));
  build.push_back(bench.method.target);
  steps.push_back(bench.step(
      Stage::compile,
      bench.jobs > 0 ? fmt::format("Compile, {} at a time, which takes hours", bench.jobs)
                     : "Compile, which takes hours",
      build));
  append(steps, package_steps(bench));
  return steps;
}

}  // namespace gpuready::source_build
