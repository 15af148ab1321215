#include "base/regex.hpp"
#include "execute/journal.hpp"
#include "os/files.hpp"
#include "packages/tensorflow/tensorrt_sign.hpp"
#include "probe/environment/distributions.hpp"
#include "resolve/build_tools.hpp"
#include "source_build/preflight/survey.hpp"
#include "source_build/run/bazel_progress.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

using namespace std::chrono_literals;

TEST(BazelProgress, GuessesOnlyFromThePaceAfterTheFirstMinute) {
  source_build::BazelProgress progress;
  EXPECT_EQ(progress.line(5s), "Fetching and analysing, 5 s so far");
  progress.feed("[1 / 40] Starting\n[6,000 / 10,000] Cached\n", 50s);
  EXPECT_EQ(progress.line(50s), "6000 of 10000 actions (60%), 50 s so far");
  progress.feed("[6.100 / 10", 600s);
  progress.feed(".000] Compiling\nnote: a[1 / 2]\n[x / y]\n", 650s);
  EXPECT_EQ(progress.line(650s),
            "6100 of 10000 actions (61%), 10 min so far, roughly 6 h 30 min left");
}

TEST(BazelProgress, ForgetsAnOldPace) {
  source_build::BazelProgress progress;
  for (int minute = 0; minute <= 120; ++minute) {
    const int done = minute <= 60 ? minute * 100 : 6000 + ((minute - 60) * 10);
    progress.feed(fmt::format("[{} / 7000]\r", done), std::chrono::minutes(minute));
  }
  EXPECT_THAT(progress.line(2h), HasSubstr("roughly 40 min left"));
}

TEST(Checkout, NewerTreesKeepTheirVersionElsewhere) {
  const Scratch tree;
  tree.write("configure", "");
  tree.write("tensorflow/tf_version.bzl", "TF_VERSION = \"2.21.0\"\n");
  tree.write(".bazelversion", "7.4.1\n# a note\n");
  const Checkout checkout = value(source_build::read_checkout(tree.path()));
  EXPECT_EQ(checkout.version, Version("2.21.0"));
  EXPECT_TRUE(checkout.bazel_allowed.allows(Version("7.7.0")));
  EXPECT_FALSE(checkout.bazel_allowed.allows(Version("7.4.0")));
  EXPECT_FALSE(checkout.bazel_allowed.allows(Version("8.0.0")));
}

TEST(SourcePlans, EveryReleaseEndsWithAnInstalledWheelAndLeavesNoNameUnfilled) {
  for (const facts::Release& release :
       real_facts().releases_of(real_facts().gpu_package(kTensorFlow), kLinux)) {
    for (const bool cpu : {false, true}) {
      resolve::Request request = asked({"tensorflow==" + release.build.version.str()});
      request.source = true;
      request.cpu = cpu;
      request.building.folder = "/build";
      const Plan plan = planned(request, described({"GTX 1080"}, "", "ubuntu18.04"));
      SCOPED_TRACE(request.first().spec);
      EXPECT_THAT(script(plan), HasSubstr("install /build/wheel/*.whl"));
      for (const Step& step : plan.steps) {
        const auto* run = step.as<action::Run>();
        if (run == nullptr) {
          continue;
        }
        Strings words = run->argv;
        for (const auto& [name, setting] : run->env) {
          words.push_back(setting);
        }
        EXPECT_EQ(capture(join(words, " "), R"((\{\w+\}))"), "");
      }
    }
  }
}

TEST(SourceRules, NameTheToolAtFault) {
  const GpuPackage tensorflow = real_facts().gpu_package("tensorflow");
  const SourceBuild sound{Version("2.3.4"), Version("10.1"),   "gcc",           Version("8.4"),
                          Version("3.1.0"), Version("1.18.5"), {Version("3.0")}};
  const auto with = [&](auto member, const auto& changed) {
    SourceBuild source = sound;
    source.*member = changed;
    return causes(resolve::judge_source_build(tensorflow, source, real_facts()));
  };
  EXPECT_THAT(resolve::judge_source_build(tensorflow, sound, real_facts()), IsEmpty());
  EXPECT_THAT(with(&SourceBuild::compiler_version, Version("9.3")),
              ElementsAre("host-compiler-too-new"));
  EXPECT_THAT(with(&SourceBuild::bazel, Version("4.0")), ElementsAre("bazel-version"));
  EXPECT_THAT(with(&SourceBuild::cuda, Version("12.2")), ElementsAre("toolkit-version-mismatch"));
  EXPECT_THAT(with(&SourceBuild::capabilities, std::vector{Version("8.6")}),
              ElementsAre("toolkit-too-old-for-gpu"));
}

TEST(SourcePlans, ACpuWithoutAvxGetsABuildWithoutIt) {
  Machine machine = described({"GTX 1080"});
  machine.host.cpu_features = {"sse2", "sse4_2"};
  const Plan plan = planned("tensorflow==2.10", machine);
  EXPECT_EQ(plan.route, Route::source);
  const auto step = std::ranges::find(plan.steps, Step::Stage::configure, &Step::stage);
  ASSERT_NE(step, plan.steps.end());
  EXPECT_THAT(std::get<action::Run>(step->action).env.at("CC_OPT_FLAGS"),
              AllOf(HasSubstr("x86-64"), Not(HasSubstr("avx"))));
}

TEST(OwnWheels, OneThatSearchesOnlyItsOwnFolderGetsWhatTheLibrariesLoadInTurn) {
  resolve::Request request = asked({"/wheels/tensorflow-2.21.0-cp313-cp313-linux_x86_64.whl"});
  request.wheel = *std::ranges::find(
      real_facts().releases_of(real_facts().gpu_package(kTensorFlow), kLinux), Version("2.21.0"),
      [](const auto& release) { return release.build.version; });
  for (auto& binary : request.wheel->binaries) {
    binary.searches = {"tensorflow"};
  }
  Strings linked;
  for (const Step& step : planned(request, described({"T4"})).steps) {
    if (const auto* link = step.as<action::Link>();
        link != nullptr && link->path.ends_with("/tensorflow")) {
      linked.push_back(capture(link->target, R"(/nvidia/(\w+)/lib$)"));
    }
  }
  EXPECT_THAT(linked, testing::IsSupersetOf({"cusolver", "nvjitlink", "cuda_nvrtc"}));
}

TEST(TensorRtSign, IsFoundAcrossTheEdgeOfAChunk) {
  const Scratch scratch;
  for (const size_t before : {0UL, (1UL << 20U) - 9, 3UL << 20U}) {
    for (const auto& [name, found] :
         {std::pair{"createInferBuilder_INTERNAL", true}, std::pair{"createInferBuilder", false}}) {
      scratch.write("library", std::string(before, 'x') + name);
      const auto file = value(os::open_file(scratch / "library"));
      RangeStream whole(*file, 0, file->size());
      EXPECT_EQ(value(packages::tensorflow::calls_tensorrt(whole)), found) << before;
    }
  }
}

TEST(Distribution, NamesTheFileThatItCameFrom) {
  const Scratch info;
  const probe::Distribution distribution{.metadata_folder = info.path()};
  EXPECT_EQ(distribution.installed_from(), "");
  info.write("direct_url.json",
             R"({"archive_info": {}, "url": "file:///caf%C3%A9%20a/1%zz%.whl"})");
  EXPECT_EQ(distribution.installed_from(), "/café a/1%zz%.whl");
}

TEST(Journals, ThatOfABuildStillOpens) {
  const auto history =
      value(execute::parse_journal(value(os::read_file("tests/samples/build-journal-1.jsonl"))));
  EXPECT_TRUE(history.made.contains("/build/tensorflow-2.1.4/configure.py"));
  EXPECT_FALSE(history.made.contains("/build/cuda/lib64")) << "that step was cut off";
  EXPECT_EQ(history.backups, 1);
}

}  // namespace
}  // namespace gpuready
