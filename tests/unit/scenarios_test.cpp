// Machines from people's own accounts, and the right answer for each.

#include "resolve/search.hpp"
#include "rules/judge.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

Plan from_source(const std::string& spec, const Machine& machine, bool tensorrt = false) {
  resolve::Request request = asked({spec});
  request.source = true;
  request.tensorrt = tensorrt;
  return planned(request, machine);
}

Machine machine_a() {
  Machine machine = described({"RTX 2060"}, "440.59", "ubuntu18.04");
  machine.toolkits = {{"cuda", Version("10.2.89"), "/usr/local/cuda-10.2"}};
  machine.ptxas = {{"/usr/local/cuda-10.2/bin/ptxas", Version("10.2.89"), {Version("7.5")}}};
  return machine;
}

TEST(ScenarioA, APrivateCudaBesideTheSystems) {
  Machine machine = machine_a();
  const Plan plan = planned("tensorflow==2.1", machine);
  EXPECT_EQ(plan.route, Route::prebuilt);
  EXPECT_EQ(plan.version_of("cuda"), Version("10.1"));
  EXPECT_EQ(plan.version_of("cudnn"), Version("7.6.5"));
  EXPECT_EQ(plan.version_of("python"), Version("3.7"));
  EXPECT_EQ(plan.version_of("ptxas"), Version("10.2.89"));
  EXPECT_THAT(plan.findings, IsEmpty());
  EXPECT_THAT(script(plan), HasSubstr("TF_FORCE_GPU_ALLOW_GROWTH"));
  for (const Step& step : plan.steps) {
    EXPECT_TRUE(!step.needs_root && (step.path().empty() || step.path().starts_with("/env/")))
        << step.why;
  }

  machine.ptxas.clear();
  EXPECT_THAT(causes(planned("tensorflow==2.1", machine).findings, Severity::warning),
              ElementsAre("ptxas-missing"));
}

TEST(ScenarioA, TensorRtOnRequestAndASourceBuildOnTheSystemsCuda) {
  resolve::Request request = asked({"tensorflow==2.1"});
  request.tensorrt = true;
  EXPECT_EQ(planned(request, machine_a()).version_of("tensorrt").major(), 6);

  const Plan built = from_source("tensorflow==2.1", machine_a());
  EXPECT_EQ(built.version_of("cuda"), Version("10.2"));
  EXPECT_THAT(script(built), HasSubstr("--bin2c-path"));
  EXPECT_THAT(script(from_source("tensorflow==2.1", described({"RTX 2060"}))),
              Not(HasSubstr("--bin2c-path")));
}

TEST(ScenarioB, ASourceBuildWithTensorRt) {
  const Plan plan =
      from_source("tensorflow==2.0", described({"GTX 1080"}, "410.104", "ubuntu18.04"), true);
  EXPECT_EQ(plan.route, Route::source);
  EXPECT_EQ(plan.version_of("cuda"), Version("10.0"));
  EXPECT_EQ(plan.version_of("cudnn").major(), 7);
  EXPECT_EQ(plan.version_of("tensorrt").major(), 5);
  EXPECT_GE(plan.version_of("bazel"), Version("0.24.1"));
  EXPECT_LE(plan.version_of("bazel"), Version("0.26.1"));
  EXPECT_THAT(plan.version_of("gcc").major(), AllOf(testing::Ge(4), testing::Le(7)));
  EXPECT_THAT(script(plan), HasSubstr("TF_CUDA_COMPUTE_CAPABILITIES=6.1 "));
}

Machine machine_c() {
  return described({"RTX 3090"}, "456.81", "windows10");
}

TEST(ScenarioC1, ACudaThatPredatesTheCard) {
  for (const Machine& machine : {machine_c(), described({"RTX 3090"}, "455.45", "ubuntu20.04")}) {
    const Plan plan = planned("tensorflow==2.3", machine);
    EXPECT_EQ(plan.route, Route::none);
    ASSERT_THAT(causes(plan.findings), ElementsAre("gpu-too-new-for-build"));
    EXPECT_THAT(plan.findings[0].summary, HasSubstr("is built on CUDA 10.1; CUDA 10.1 predates"));
    EXPECT_THAT(alternatives(plan), HasSubstr("tensorflow==2.4"));
  }
  EXPECT_THAT(alternatives(planned("tensorflow==2.3", machine_c())), HasSubstr("2.4 to 2.10"));
}

TEST(ScenarioC2, ExactlyItsOwnCudaWithALaterPtxas) {
  const Plan plan = planned("tensorflow==2.4", machine_c());
  EXPECT_EQ(plan.route, Route::prebuilt);
  EXPECT_EQ(plan.version_of("cuda"), Version("11.0"));
  EXPECT_GE(plan.version_of("ptxas"), Version("11.1"));
  EXPECT_THAT(script(plan), AllOf(HasSubstr("/env/gpuready/cuda/bin/ptxas.exe"),
                                  HasSubstr("--xla_gpu_cuda_data_dir")));
}

TEST(ScenarioC3, TheLastForNativeWindows) {
  const Plan plan = planned("tensorflow", machine_c());
  EXPECT_EQ(plan.route, Route::prebuilt);
  EXPECT_EQ(plan.version_of("tensorflow").series(), Version("2.10"));
  EXPECT_EQ(plan.version_of("driver"), Version("456.81"));
  EXPECT_EQ(plan.version_of("ptxas").major(), 11);
  EXPECT_THAT(alternatives(plan), HasSubstr("WSL2"));

  const Plan later = planned("tensorflow==2.11", machine_c());
  EXPECT_THAT(causes(later.findings), ElementsAre("windows-native-unsupported"));
  EXPECT_THAT(alternatives(later), AllOf(HasSubstr("tensorflow==2.10"), HasSubstr("WSL2")));
}

TEST(ScenarioD, AKeplerBesideTwoFermis) {
  const Strings cards{"GTX 760", "GTX 465", "GTX 465"};
  const Plan plan = planned("tensorflow==1.12", described(cards, "384.145", "ubuntu16.04"));
  EXPECT_EQ(plan.route, Route::source);
  EXPECT_EQ(plan.version_of("cuda"), Version("9.0"));
  EXPECT_THAT(plan.version_of("gcc").major(), AllOf(testing::Ge(4), testing::Le(6)));
  EXPECT_THAT(script(plan), HasSubstr("TF_CUDA_COMPUTE_CAPABILITIES=3.0 "));
  EXPECT_EQ(plan.gpus.at(0).verdict, Verdict::ready);
  EXPECT_EQ(plan.gpus.at(1).verdict, Verdict::broken);
  EXPECT_EQ(plan.gpus.at(2).verdict, Verdict::broken);
  EXPECT_THAT(plan.findings.back().summary, HasSubstr("holds the driver at 390 or below"));
  EXPECT_EQ(planned("tensorflow==1.12", described(cards, "none", "ubuntu16.04"))
                .version_of("driver")
                .major(),
            390);
}

TEST(ScenarioE, ASourceBuildForComputeThree) {
  Machine machine = described({"GTX 760"}, "440.33", "ubuntu20.04");
  machine.host.kernel = Version("5.4");
  const Plan plan = planned("tensorflow==2.3", machine);
  EXPECT_EQ(plan.route, Route::source);
  EXPECT_THAT(plan.version_of("cuda").str(), testing::AnyOf("10.1", "10.2"));
  EXPECT_THAT(plan.version_of("gcc").major(), AllOf(testing::Ge(4), testing::Le(8)));
  EXPECT_GE(plan.version_of("bazel"), Version("3.1"));
  EXPECT_EQ(plan.version_of("bazel").major(), 3);
  EXPECT_TRUE(plan.version_of("numpy").known());
  EXPECT_LT(plan.version_of("numpy"), Version("1.19"));
  EXPECT_THAT(script(plan),
              AllOf(HasSubstr("TF_ENABLE_XLA=0"), HasSubstr("-DTF_EXTRA_CUDA_CAPABILITIES=3.0"),
                    HasSubstr("GCC_HOST_COMPILER_PATH=/build/tools/bin/")));
  EXPECT_THAT(plan.steps.at(0).why, Not(HasSubstr("container")));
  EXPECT_THAT(causes(plan.findings, Severity::warning), ElementsAre("gpu-too-old-for-build"));
}

TEST(ScenarioE2, AnOldWheelOrASourceBuildInAContainer) {
  const Machine machine = described({"GTX 760"}, "470.256", "ubuntu24.04");
  const Plan plan = planned("tensorflow", machine);
  EXPECT_EQ(plan.route, Route::prebuilt);
  const auto& releases = real_facts().releases_of(real_facts().gpu_package(kTensorFlow), kLinux);
  const auto newest = std::ranges::find_if(releases, [](const facts::Release& release) {
    return release.build.kernels.code_for(Version("3.0"), Dispatch::every_fatbin) == Code::native;
  });
  ASSERT_NE(newest, releases.end());
  EXPECT_EQ(plan.version_of("tensorflow"), newest->build.version);
  EXPECT_THAT(alternatives(plan), AllOf(HasSubstr("hours, perhaps in a container"),
                                        HasSubstr("tensorflow==2.3 --source")));
  EXPECT_THAT(alternatives(from_source("tensorflow", machine)),
              AllOf(HasSubstr("container of ubuntu:18.04"), HasSubstr("--format dockerfile")));
}

TEST(ScenarioE3, ADriverForKeplerAndTheKernel) {
  Machine machine = described({"GTX 760"}, "none", "ubuntu20.04");
  machine.host.kernel = Version("5.4");
  const Plan plan = planned("tensorflow==2.3", machine);
  EXPECT_EQ(plan.route, Route::source);
  EXPECT_EQ(plan.version_of("driver").major(), 470);
  EXPECT_THAT(script(plan), HasSubstr("apt-get install --yes nvidia-driver-470"));
  EXPECT_THAT(causes(plan.findings, Severity::warning), Not(Contains("driver-unsuited-to-kernel")));
}

TEST(ScenarioF1, AWheelThatFailsOnBlackwell) {
  const Plan plan = planned("tensorflow==2.20", described({"RTX 5090"}, "580.95", "ubuntu24.04"));
  EXPECT_EQ(plan.route, Route::source) << "never that wheel";
  EXPECT_GE(plan.version_of("cuda"), Version("12.8"));
  EXPECT_EQ(plan.findings.at(0).cause, Cause::gpu_too_new_for_build);
  EXPECT_THAT(alternatives(plan), AllOf(HasSubstr("tensorflow==2.21"), HasSubstr("conda-forge")));
}

TEST(ScenarioF2, BlackwellThroughJit) {
  const Plan plan = planned("tensorflow", described({"RTX 5090"}, "580.95", "ubuntu24.04"));
  EXPECT_EQ(plan.route, Route::prebuilt);
  EXPECT_GE(plan.version_of("tensorflow"), Version("2.21"));
  EXPECT_GE(plan.version_of("cuda"), Version("12.8"));
  EXPECT_GE(plan.version_of("ptxas"), Version("12.8"));
  EXPECT_GE(plan.version_of("cudnn"), Version("9.7"));
  EXPECT_THAT(causes(plan.findings, Severity::warning), ElementsAre("gpu-too-new-for-build"));
  EXPECT_THAT(script(plan), HasSubstr("LARGE_JIT_CACHE = True"));
  EXPECT_THAT(alternatives(plan), AllOf(HasSubstr("conda-forge"), HasSubstr("--source")));
}

TEST(ScenarioG1, ACudnnThatStillHasPascal) {
  const Plan plan = planned("tensorflow", described({"GTX 1080"}, "580.95", "ubuntu24.04"));
  const Build& newest =
      real_facts().releases_of(real_facts().gpu_package(kTensorFlow), kLinux).front().build;
  EXPECT_EQ(plan.route, Route::prebuilt);
  EXPECT_EQ(plan.version_of("tensorflow"), newest.version);
  EXPECT_GE(plan.version_of("cudnn"), newest.cudnn);
  EXPECT_LE(plan.version_of("cudnn").series(), Version("9.10"));
}

TEST(ScenarioH, NoAlarmForAdaOnAnOlderDriver) {
  const Machine machine = described({"RTX 4090"}, "535.183", "ubuntu22.04");
  const resolve::Context context(asked({"tensorflow==2.18"}), machine, real_facts());
  const Environment environment =
      resolve::predict(resolve::search_wheels(context).at(0).candidate, context);
  EXPECT_EQ(environment.build.value_or(Build()).cuda.series(), Version("12.5"));
  EXPECT_EQ(rules::judge(machine, environment, real_facts()).verdict, Verdict::ready);
}

TEST(ScenarioI, NoDriverServesBothOnLinux) {
  const Plan plan = planned("tensorflow", described({"RTX 5090", "GTX 1080"}));
  EXPECT_EQ(plan.gpus.at(0).verdict, Verdict::degraded);
  EXPECT_EQ(plan.gpus.at(1).verdict, Verdict::broken);
  EXPECT_THAT(lines_of(plan.findings.at(0).fix), ElementsAre(HasSubstr("No driver serves both")));
  EXPECT_THAT(plan.findings.at(0).evidence, ElementsAre(HasSubstr("open kernel module")));
}

TEST(ScenarioJ, NothingForFermi) {
  const Plan plan = planned("tensorflow", described({"GTX 465"}));
  EXPECT_EQ(plan.route, Route::none);
  EXPECT_THAT(causes(plan.findings), ElementsAre("gpu-too-old-for-build"));
  EXPECT_EQ(alternatives(plan), "The CPU build needs no GPU: gpuready setup tensorflow --cpu\n");
}

TEST(ScenarioK, TheDriverComesFirst) {
  const Plan plan = planned("tensorflow", described({"RTX 3090"}, "none", "ubuntu22.04"));
  EXPECT_EQ(plan.route, Route::prebuilt) << "hardware with no driver never falls back to the CPU";
  const int branch = plan.version_of("driver").major();
  EXPECT_GE(branch, 525);
  EXPECT_THAT(plan.steps.at(0).why, HasSubstr(fmt::format("Install NVIDIA's driver {}", branch)));
  EXPECT_THAT(script(plan), HasSubstr(fmt::format("--yes nvidia-driver-{}", branch)));
  EXPECT_THAT(plan.steps.back().why, HasSubstr("Reboot"));
}

}  // namespace
}  // namespace gpuready
