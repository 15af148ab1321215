// Builds that have code for a GPU and fail on it anyway, as `plan` and `check` see them.

#include "model/cluster.hpp"
#include "resolve/search.hpp"
#include "rules/advice.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

// As it would be installed for a GPU on which it has no fault.
Environment made_for_ampere(const std::string& spec) {
  const resolve::Context context(asked({spec}), described({"RTX 3090"}), real_facts());
  Environment environment =
      resolve::predict(resolve::best_of(resolve::search_wheels(context)).candidate, context);
  environment.python.path = "/env/bin/python";
  return environment;
}

Findings faults_on(const char* gpu, const Environment& environment) {
  Findings found = rules::judge(described({gpu}), environment, real_facts()).findings;
  std::erase_if(found, [](const Finding& it) { return it.cause != Cause::build_fails_on_gpu; });
  return found;
}

TEST(KnownFaults, APlanPassesOverTheTensorFlowWhoseXlaDies) {
  for (const char* gpu : {"B200", "sm_103", "sm_121"}) {
    const Plan plan = planned("tensorflow", described({gpu}));
    EXPECT_EQ(plan.version_of("tensorflow").str(), "2.21.0") << gpu;
    EXPECT_THAT(causes(plan.findings, Severity::note), Contains("build-fails-on-gpu")) << gpu;
  }
  for (const char* gpu : {"RTX 5090", "H100"}) {
    EXPECT_EQ(planned("tensorflow<2.23", described({gpu})).version_of("tensorflow").series(),
              Version("2.22"));
  }
  EXPECT_EQ(planned("tensorflow", described({"H100", "B200"})).version_of("tensorflow").str(),
            "2.21.0");
}

TEST(KnownFaults, OneNodeOfAClusterIsEnough) {
  std::vector<Machine> nodes;
  for (const char* gpu : {"T4", "B200", "RTX 5090"}) {
    nodes.emplace_back(described({gpu})).names = {gpu};
  }
  Machine cluster = described({});
  stand_for(cluster, nodes);
  EXPECT_EQ(planned("tensorflow", cluster).version_of("tensorflow").str(), "2.21.0");
}

TEST(KnownFaults, ThatReleaseIsBuiltOnALaterCudaIfItIsNamed) {
  const Plan plan = planned("tensorflow==2.22.0", described({"B200"}));
  EXPECT_EQ(plan.route, Route::source);
  EXPECT_GE(plan.version_of("cuda"), Version("12.8"));
  EXPECT_THAT(alternatives(plan), HasSubstr("gpuready setup tensorflow==2.21"));
}

TEST(KnownFaults, CheckNamesTheFault) {
  const Environment environment = made_for_ampere("tensorflow==2.22.0");
  const Findings found = faults_on("B200", environment);
  ASSERT_THAT(causes(found), ElementsAre("build-fails-on-gpu"));
  EXPECT_THAT(found[0].summary, HasSubstr("PTX version 8.5"));
  EXPECT_THAT(lines_of(found[0].fix), ElementsAre("$ gpuready setup tensorflow --prefix new-env"));
  EXPECT_THAT(faults_on("RTX 5090", environment), IsEmpty());
  EXPECT_THAT(faults_on("B200", made_for_ampere("tensorflow==2.21")), IsEmpty());
}

TEST(KnownFaults, ALaterReleaseIsOnlySuspected) {
  for (const char* spec : {"tensorflow==2.22.1", "tf-nightly"}) {
    const Findings found = faults_on("B200", made_for_ampere(spec));
    ASSERT_THAT(causes(found, Severity::warning), ElementsAre("build-fails-on-gpu")) << spec;
    EXPECT_THAT(found[0].summary, HasSubstr("may share"));
    EXPECT_EQ(planned(spec, described({"B200"})).route, Route::prebuilt);
  }
}

TEST(KnownFaults, TheCufftThatIsLoadedDecides) {
  const Machine ada = described({"RTX 4090"});
  Environment environment = made_for_ampere("torch==2.0.1");
  EXPECT_THAT(faults_on("RTX 4090", environment), IsEmpty()) << "it pins the cuFFT of CUDA 11.8";
  EXPECT_THAT(script(planned("torch==2.0.1", ada)), Not(HasSubstr("--index-url")));

  environment.libraries.clear();  // as in a wheel that has it linked in
  const Findings found = faults_on("RTX 4090", environment);
  ASSERT_THAT(causes(found, Severity::warning), ElementsAre("build-fails-on-gpu"));
  EXPECT_EQ(lines_of(found[0].fix).back(), "$ gpuready setup torch==2.0.1 --prefix new-env");
  EXPECT_THAT(faults_on("RTX 3090", environment), IsEmpty());
  EXPECT_THAT(script(planned("torch==2.0.1", described({"RTX 4090"}, "", "windows11"))),
              HasSubstr("torch==2.0.1+cu118"));
}

TEST(KnownFaults, AReleaseWithNoSoundBuildIsPlannedWithAWarning) {
  const Machine ada = described({"RTX 4090"});
  EXPECT_THAT(causes(planned("torch==1.13.1", ada).findings, Severity::warning),
              ElementsAre("build-fails-on-gpu"));
  EXPECT_THAT(causes(planned("torch==1.12", ada).findings, Severity::warning),
              ElementsAre("build-fails-on-gpu", "build-fails-on-gpu"));
  EXPECT_EQ(lines_of(faults_on("RTX 4090", made_for_ampere("torch==1.13.1")).at(0).fix).back(),
            "$ gpuready setup torch --prefix new-env");
}

TEST(KnownFaults, AnOldTensorFlowGetsTheCufftThatKnowsAda) {
  const Findings found = faults_on("RTX 4090", made_for_ampere("tensorflow==2.10"));
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].subject, "libcufft.so.10");
  EXPECT_THAT(lines_of(found[0].fix),
              ElementsAre("$ gpuready setup tensorflow==2.10.1 --python /env/bin/python"));
  const Plan plan = planned("tensorflow==2.10", described({"RTX 4090"}));
  EXPECT_EQ(plan.version_of("cuda"), Version("11.8"));
  EXPECT_FALSE(any_with(plan.findings, Cause::build_fails_on_gpu));
}

TEST(KnownFaults, KeplerGetsNoPyTorchWithCudnn9) {
  const Machine kepler = described({"Tesla K80"});
  EXPECT_EQ(planned("torch", kepler).version_of("torch").str(), "2.0.1");
  EXPECT_EQ(planned("torch==2.7", kepler).route, Route::none);
}

}  // namespace
}  // namespace gpuready
