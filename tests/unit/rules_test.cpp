// Rules that no real environment here can show. The rest are refereed in tests/referee/.

#include <nlohmann/json.hpp>

#include "base/regex.hpp"
#include "model/json.hpp"
#include "os/files.hpp"
#include "report/reports.hpp"
#include "rules/judge.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

// A healthy TensorFlow 2.22 under the stand-in driver, as `probe --json` saved it, with neutral
// paths.
constexpr const char* kSample = "tests/samples/machine-1.json";

class Rules : public testing::Test {
 protected:
  Strings errors() {
    judgement = rules::judge(machine, environment, real_facts());
    return causes(judgement.findings);
  }

  void use(const Strings& gpus, const std::string& driver = "") {
    const Machine other = described(gpus, driver);
    machine.gpus = other.gpus;
    machine.driver = other.driver;
  }

  Library& library(const std::string& soname) {
    return *std::ranges::find(environment.libraries, soname, &Library::soname);
  }

  Machine machine = value(parse_machine(value(os::read_file(kSample)), real_facts().gpu_packages));
  Environment environment = machine.environment.value_or(Environment());
  Judgement judgement;
};

TEST_F(Rules, AHealthyMachineRaisesNothing) {
  errors();
  EXPECT_THAT(judgement.findings, IsEmpty());
  EXPECT_EQ(judgement.verdict, Verdict::ready);
}

TEST_F(Rules, TensorRtIsAnErrorOnlyForThoseWhoWantIt) {
  Build build = environment.build.value_or(Build());
  build.sonames["nvinfer"] = "libnvinfer.so.8";
  build.tensorrt = Version("8.4.3");
  environment.build = build;
  environment.libraries.push_back({.soname = "libnvinfer.so.8",
                                   .component = "nvinfer",
                                   .need = Library::Need::for_tensorrt,
                                   .version = Version("8.2.5")});
  EXPECT_THAT(errors(), IsEmpty());
  EXPECT_EQ(judgement.verdict, Verdict::ready);
  EXPECT_THAT(causes(judgement.findings, Severity::note), ElementsAre("tensorrt-version-mismatch"));
  environment.packages["tensorrt"] = Version("8.2.5");
  errors();
  EXPECT_EQ(judgement.verdict, Verdict::degraded);

  environment.wants_tensorrt = true;
  EXPECT_THAT(errors(), ElementsAre("tensorrt-version-mismatch"));
  library("libnvinfer.so.8").version = Version("8.5.3");
  EXPECT_THAT(errors(), IsEmpty());
  library("libnvinfer.so.8").kernels = value(Kernels::from_groups({{"sm_70 sm_75 compute_75", 1}}));
  EXPECT_THAT(errors(), ElementsAre("gpu-too-new-for-build"));
  EXPECT_EQ(judgement.gpus.at(0).listed, true);
}

TEST_F(Rules, MissingAvx) {
  machine.host.cpu_features = {"sse4_2"};
  EXPECT_THAT(errors(), ElementsAre("cpu-lacks-avx"));
  machine.host.cpu_features.clear();
  EXPECT_THAT(errors(), IsEmpty()) << "a described CPU is not known to lack it";
}

TEST_F(Rules, TheWheelsGlibcIsHeldAgainstAnotherMachines) {
  machine.host.glibc = Version("2.17");
  EXPECT_THAT(errors(), ElementsAre("system-runtime-too-old"));
}

TEST_F(Rules, JitNeedsADriverThatReadsThePtx) {
  use({"H100"}, "535.183");
  EXPECT_THAT(errors(), ElementsAre("driver-too-old"));
  use({"H100"}, "560.35");
  EXPECT_THAT(errors(), IsEmpty());
  EXPECT_EQ(judgement.verdict, Verdict::ready);
  EXPECT_EQ(judgement.gpus[0].code, Code::jit);
}

TEST_F(Rules, AllThroughJitIsDegraded) {
  use({"RTX 5090"}, "580.95");
  EXPECT_THAT(errors(), IsEmpty());
  EXPECT_EQ(judgement.verdict, Verdict::degraded);
}

TEST_F(Rules, EachGpuHasItsOwnVerdict) {
  use({"RTX 3090", "GTX 970"}, "580.95");
  EXPECT_THAT(errors(), ElementsAre("gpu-too-old-for-build"));
  EXPECT_EQ(judgement.findings[0].gpu, 1);
  EXPECT_EQ(judgement.gpus[0].verdict, Verdict::ready);
  EXPECT_EQ(judgement.gpus[1].verdict, Verdict::broken);
  EXPECT_EQ(judgement.verdict, Verdict::degraded);
}

TEST_F(Rules, AHiddenGpusFaultsAreNoAlarm) {
  use({"RTX 3090", "GTX 970"}, "580.95");
  machine.gpus[0].source = machine.gpus[1].source = "driver";
  environment.variables["CUDA_VISIBLE_DEVICES"] = "0";
  EXPECT_THAT(errors(), IsEmpty());
  EXPECT_EQ(judgement.verdict, Verdict::ready);
}

TEST_F(Rules, AListThatCudaRefusesIsNotReady) {
  use({"RTX 3090"}, "580.95");
  machine.gpus[0].source = "driver";
  for (const char* setting : {"0,0", "MIG-nonexistent"}) {
    environment.variables["CUDA_VISIBLE_DEVICES"] = setting;
    EXPECT_THAT(errors(), ElementsAre("wrong-device-selected")) << setting;
    EXPECT_EQ(judgement.verdict, Verdict::broken);
  }
}

TEST_F(Rules, JitMayBeSwitchedOffWhereNoKernelNeedsIt) {
  use({"RTX 3090"}, "580.95");
  environment.variables["CUDA_DISABLE_PTX_JIT"] = "1";
  EXPECT_THAT(errors(), IsEmpty());
  Build build = environment.build.value_or(Build());
  build.kernels = value(Kernels::from_groups({{"sm_70 compute_70", 100}}));
  environment.build = build;
  EXPECT_THAT(errors(), ElementsAre("jit-disabled"));
}

TEST_F(Rules, PtxasIsHeldAgainstTheDriverAndTheGpu) {
  use({"RTX 4090"}, "535.183");
  environment.ptxas = Ptxas{"/usr/local/cuda/bin/ptxas", Version("13.0.88"), {Version("8.9")}};
  EXPECT_THAT(errors(), ElementsAre("ptxas-too-new"));
  environment.ptxas = Ptxas{"/usr/local/cuda/bin/ptxas", Version("11.7.99"), {Version("8.6")}};
  EXPECT_THAT(errors(), ElementsAre("ptxas-too-old"));
}

// The one finding about XLA's tools, if the build were that release.
class XlaTools : public Rules {
 protected:
  std::string ruling(const char* framework, const char* release) {
    Build build = environment.build.value_or(Build());
    environment.framework = framework;
    build.package = real_facts().gpu_package(framework);
    build.version = Version(release);
    environment.build = build;
    errors();
    for (const Finding& finding : judgement.findings) {
      if (matches(finding.cause_id(), "^(ptxas|libdevice)")) {
        return fmt::format("{} {}", name_of(finding.severity), finding.cause_id());
      }
    }
    return "";
  }

  void put_on_path(const char* version) {
    environment.ptxas = Ptxas{"/usr/bin/ptxas", Version(version), {Version("7.0")}};
    use({"V100"});
  }
};

TEST_F(XlaTools, SomeReleasesTakeAnOldPtxasAndThenFail) {
  put_on_path("10.1.243");
  EXPECT_EQ(ruling(kTensorFlow, "2.12.1"), "");
  EXPECT_EQ(ruling(kTensorFlow, "2.13.1"), "error ptxas-too-old");
  put_on_path("11.5.119");
  EXPECT_EQ(ruling(kTensorFlow, "2.15.1"), "");
  EXPECT_EQ(ruling(kTensorFlow, "2.16.1"), "error ptxas-too-old");
  put_on_path("11.8.89");
  EXPECT_EQ(ruling(kTensorFlow, "2.16.1"), "");
}

TEST_F(XlaTools, OneJaxWritesForPipsPtxasAndRunsAnother) {
  put_on_path("12.1.66");
  environment.other_ptxas = {{"/env/nvidia/cuda_nvcc/bin/ptxas", Version("12.9.86")}};
  EXPECT_EQ(ruling(kJax, "0.4.38"), "error ptxas-too-old");
  environment.other_ptxas[0].version = Version("12.1.105");
  EXPECT_EQ(ruling(kJax, "0.4.38"), "");
  environment.other_ptxas.clear();
  EXPECT_EQ(ruling(kJax, "0.4.38"), "");
}

TEST_F(XlaTools, WhatOrdinaryTrainingNeedsIsAnError) {
  environment.libdevice.clear();
  EXPECT_EQ(ruling(kTensorFlow, "2.8.4"), "warning libdevice-missing");
  EXPECT_EQ(ruling(kTensorFlow, "2.9.3"), "error libdevice-missing");
  environment.libdevice = "/env/libdevice.10.bc";
  environment.ptxas.reset();
  EXPECT_EQ(ruling(kTensorFlow, "2.10.1"), "warning ptxas-missing");
  EXPECT_EQ(ruling(kTensorFlow, "2.11.1"), "error ptxas-missing");
  EXPECT_EQ(ruling(kJax, "0.6.2"), "error ptxas-missing");
}

TEST_F(Rules, WhatCannotBeToldIsNeverReady) {
  library("libcudnn.so.9").version = {};
  errors();
  EXPECT_EQ(judgement.verdict, Verdict::unknown);

  machine.gpus = {{.name = "NVIDIA device 10de:ffff", .source = "described"}};
  errors();
  EXPECT_THAT(causes(judgement.findings, Severity::warning), Contains("gpu-unknown"));
  EXPECT_FALSE(judgement.gpus[0].listed);
}

TEST_F(Rules, ADependencysOwnNumpyLimitIsADoubt) {
  environment.numpy_wanted_by["ml-dtypes"] = value(VersionRange::parse(">=99"));
  errors();
  EXPECT_EQ(judgement.verdict, Verdict::unknown);
  EXPECT_THAT(judgement.findings.at(0).evidence, ElementsAre("ml-dtypes asks for numpy>=99"));
}

TEST_F(Rules, ANumpyThatIsAllowedButBreaksTheImportIsAFault) {
  environment.packages["numpy"] = Version("2.5.5");
  EXPECT_THAT(errors(), IsEmpty());
  environment.packages["numpy"] = Version("2.6.0");
  EXPECT_THAT(errors(), ElementsAre("numpy-abi"));
  EXPECT_EQ(judgement.gpus.at(0).listed, false);
}

TEST_F(Rules, CudnnPartsMustMatch) {
  library("libcudnn_ops.so.9").version = Version("9.11.0");
  EXPECT_THAT(errors(), ElementsAre("cudnn-version-mismatch"));
}

TEST_F(Rules, AReleaseNewerThanTheFactsIsStillJudged) {
  Build build = environment.build.value_or(Build());
  build.version = Version("3.4.0");
  environment.build = build;
  EXPECT_THAT(errors(), IsEmpty());
  use({"GTX 970"});
  EXPECT_THAT(errors(), ElementsAre("gpu-too-old-for-build"));
}

TEST_F(Rules, ReportsFitTheTerminalAndHoldNoEscapes) {
  use({"GTX 970"});
  machine.gpus[0].name = "Evil\033[2J card";
  errors();
  const std::string text =
      report::check_text(machine, judgement, report::Detail::brief, report::Colour::off);
  EXPECT_THAT(text, testing::AllOf(testing::StartsWith("Broken: "), HasSubstr("Evil card"),
                                   Not(HasSubstr("\033"))));
  for (const auto& line : split(text, '\n')) {
    EXPECT_LE(line.size(), 80) << line;
  }
}

TEST_F(Rules, Schema1OpensWhole) {
  const auto saved = nlohmann::json::parse(value(os::read_file(kSample))).flatten();
  const auto again = nlohmann::json::parse(json_document(machine)).flatten();
  for (const auto& [pointer, item] : saved.items()) {
    if (!pointer.starts_with("/findings")) {
      EXPECT_EQ(again.value(pointer, nlohmann::json("absent")), item) << pointer;
    }
  }
}

TEST(SavedMachines, MistakesAreNamed) {
  const auto problem = [](const std::string& text) { return error_of(parse_machine(text, {})); };
  EXPECT_THAT(problem(R"({"schema": 1, "host")"), HasSubstr("cut off"));
  EXPECT_THAT(problem(R"({"schema": 1, "verdict": "ready"})"), HasSubstr("not written by"));
  EXPECT_THAT(problem(R"({"schema": 2, "host": {}})"), HasSubstr("newer gpuready"));
  EXPECT_THAT(problem(R"({"schema": 1, "host": {}, "gpus": [{"compute_capability": 8.6}]})"),
              HasSubstr("gpus[0].compute_capability should be text"));
  EXPECT_THAT(problem(std::string(100'000, '[')), HasSubstr("nested"));
  EXPECT_EQ(problem("\xef\xbb\xbf{\"schema\": 1,\r\n\"host\": {}, \"later\": 1}"), "(no error)");
}

TEST(Causes, IdsAndTraitsFollowTheirFile) {
  EXPECT_EQ(name_of(Cause::wsl1_has_no_gpu), "wsl1-has-no-gpu");
  EXPECT_EQ(cause_named("log-unreadable"), Cause::log_unreadable);
  EXPECT_EQ(cause_named("no-such-cause"), std::nullopt);
  EXPECT_TRUE(concerns_ptxas(Cause::ptxas_too_old));
  EXPECT_FALSE(concerns_ptxas(Cause::libdevice_missing));
}

}  // namespace
}  // namespace gpuready
