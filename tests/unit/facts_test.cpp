#include "base/path.hpp"
#include "facts/described.hpp"
#include "os/files.hpp"
#include "packages/hooks.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

std::string capability_of(const char* name) {
  const auto gpu = facts::describe_gpu(real_facts(), name);
  return gpu ? gpu->capability.str() : gpu.error().message;
}

TEST(GpuNames, AreTakenAsPeopleTypeThem) {
  for (const auto& [name, capability] :
       std::map<const char*, const char*>{{"RTX 3090", "8.6"},
                                          {"rtx3090", "8.6"},
                                          {"NVIDIA GeForce RTX 3090", "8.6"},
                                          {"3090 ti", "8.6"},
                                          {"RTX 2060", "7.5"},
                                          {"GTX 760", "3.0"},
                                          {"gtx 465", "2.0"},
                                          {"Tesla T4", "7.5"},
                                          {"A100", "8.0"},
                                          {"A10", "8.6"},
                                          {"NVIDIA A100-SXM4-40GB", "8.0"},
                                          {"NVIDIA H100 80GB HBM3", "9.0"},
                                          {"RTX 4090 Laptop GPU", "8.9"},
                                          {"10DE:2B85", "12.0"},
                                          {"sm_120", "12.0"},
                                          {"GT 1030", "6.1"},
                                          {"GA102 [GeForce RTX 3090]", "8.6"},
                                          {"GTX 1660 Ti with Max-Q Design", "7.5"},
                                          {"8.6", "8.6"}}) {
    EXPECT_EQ(capability_of(name), capability) << name;
  }
}

TEST(GpuNames, AreNeverSwappedForAnotherModels) {
  for (const auto& [typed, shown] :
       std::map<const char*, const char*>{{"T4", "Tesla T4"},
                                          {"rtx3090", "GeForce RTX 3090"},
                                          {"A100-SXM4-80GB", "A100-SXM4-80GB"}}) {
    EXPECT_EQ(value(facts::describe_gpu(real_facts(), typed)).name, shown);
  }
}

TEST(GpuNames, AreNeverGuessed) {
  EXPECT_THAT(capability_of("RTX"), HasSubstr("needs quotes"));
  EXPECT_THAT(capability_of("12.4"), HasSubstr("not a CUDA version"));
  EXPECT_THAT(capability_of("GT 730"),
              testing::AllOf(HasSubstr("2.1"), HasSubstr("3.0"), HasSubstr("3.5")));
  EXPECT_THAT(capability_of("RXT 3090"), HasSubstr("Did you mean 'GeForce RTX 3090'"));
  EXPECT_THAT(capability_of("Radeon RX 7900"), HasSubstr("no GPU is called"));
  EXPECT_THAT(capability_of(""), HasSubstr("no GPU is called"));
  EXPECT_THAT(capability_of("1002:744c"), HasSubstr("not the PCI id"));
}

TEST(Facts, KnowWhichCudaADriverRuns) {
  EXPECT_EQ(real_facts().cuda_of_driver(Version("440.59")), Version("10.2"));
  EXPECT_EQ(real_facts().cuda_of_driver(Version("535")), Version("12.2"));
  EXPECT_EQ(real_facts().driver_for_cuda(Version("12.5.1")).major(), 525);
  EXPECT_EQ(real_facts().driver_for_cuda(Version("10.1")).major(), 418);
}

TEST(Facts, KnowTheBranchOfAWindowsDriver) {
  for (const facts::Toolkit& toolkit : real_facts().toolkits) {
    if (toolkit.windows_driver.known()) {
      EXPECT_EQ(real_facts().branch_of(toolkit.windows_driver), toolkit.driver.major());
      EXPECT_EQ(real_facts().cuda_of_driver(toolkit.windows_driver), toolkit.version);
    }
  }
  EXPECT_EQ(real_facts().branch_of(Version("475.14")), 470);
}

TEST(Facts, OldCardsHoldTheDriverBackOnlyIfTheNewOnesAllow) {
  const auto choice = [](const Strings& gpus) { return real_facts().driver_for(described(gpus)); };
  EXPECT_EQ(choice({"GTX 760", "GTX 465"}).newest_branch, 390);
  EXPECT_EQ(choice({"GTX 465", "GTX 1080", "RTX 4090"}).newest_branch, 580);
  EXPECT_THAT(choice({"GTX 1080", "RTX 5090"}).left_out, ElementsAre(Version("6.1")));
}

TEST(Facts, EveryReleaseHasItsBehaviour) {
  for (const facts::Release& release : real_facts().releases) {
    const facts::Behaviour behaviour = real_facts().behaviour(release.build);
    SCOPED_TRACE(release.build.title());
    EXPECT_THAT(behaviour.opens, Contains("cudnn"));
    EXPECT_EQ(behaviour.ptxas_folders.empty(), release.build.version < Version("1.12"));
    EXPECT_TRUE(release.build.cudnn.known());
    const facts::Recipe* recipe = real_facts().recipe(release.build.version);
    ASSERT_NE(recipe, nullptr);
    EXPECT_EQ(recipe->cuda.front(), release.build.cuda.series());
    EXPECT_GT(release.build.kernels.fatbin_count(), 100);
  }
}

TEST(FactOverrides, Format1StillOpens) {
  const facts::Facts facts = value(facts::load(packages::hooks(), "tests/samples/facts-1"));
  ASSERT_EQ(facts.releases.size(), 1);
  EXPECT_EQ(facts.releases[0].build.sonames.at("cudnn"), "libcudnn.so.9");
  EXPECT_EQ(facts.releases[0].build.cudnn, Version("9.3"));
  EXPECT_EQ(facts.packages.size(), 3);
  EXPECT_EQ(facts.gpu("10de:abcd")->capability, Version("8.6"));
  EXPECT_EQ(value(facts::describe_host(facts, "sample2")).glibc, Version("2.31"));
  EXPECT_EQ(facts.drivers_of({.pci_id = "10de:abcd"}).first_branch, 460);
  EXPECT_EQ(facts.releases_of(kTensorFlow, kWindows).at(0).build.sonames.at("cudart"),
            "cudart64_110.dll");
  EXPECT_EQ(facts.recipe(Version("2.99"))->bazel, Version("7.4.1"));
  const facts::Method method = facts.building().method(
      {.release = Version("2.99"), .cuda = Version("12.5"), .capabilities = {Version("8.6")}},
      {"gpu"});
  EXPECT_THAT(method.flags, ElementsAre("--config=opt", "--sample"));
  EXPECT_EQ(method.edits.at(0).replacement, "new");
  EXPECT_EQ(facts.building().download("bazel", Version("7.4")).url, "https://example.org/7.4.1");
  EXPECT_THAT(facts.companions.at(0).apart, ElementsAre("sample"));
  EXPECT_TRUE(
      facts.behaviour({.package = facts.gpu_package("tensorflow"), .version = Version("2.99")})
          .needs_nvml);
  EXPECT_TRUE(facts.cudnn_layout(9)->tries_other_names);
}

TEST(FactOverrides, Format1OfPyTorchAndJaxStillOpens) {
  const facts::Facts facts = value(facts::load(packages::hooks(), "tests/samples/facts-1"));
  const auto& torch = facts.releases_of(kTorch, kLinux);
  ASSERT_EQ(torch.size(), 2);
  EXPECT_EQ(torch[0].build.kernels.fatbin_count(), 7);
  EXPECT_EQ(torch[0].build.sonames.at("cublas"), "libcublas.so.12");
  EXPECT_EQ(torch[0].sizes.installed, 22);
  EXPECT_EQ(torch[0].companions.at(Version("2.99.1")).at("torchvision"), Version("0.99.1"));
  EXPECT_THAT(torch[0].without_companions, ElementsAre(Version("3.13")));
  EXPECT_EQ(torch[1].index, "https://example.org/whl/cu129");
  EXPECT_THAT(torch[1].patches, ElementsAre(Version("2.99.0")));
  EXPECT_EQ(facts.releases_of(kTorch, kWindows).back().index, torch[1].index);

  const auto& jax = facts.releases_of(kJax, kLinux);
  ASSERT_EQ(jax.size(), 1);
  EXPECT_EQ(jax[0].build.variant, "cuda12");
  EXPECT_THAT(jax[0].behaviour.ptxas_folders, ElementsAre("{CUDA_ROOT}/bin"));
  EXPECT_FALSE(jax[0].build.cuda_packages.at("nvidia-cuda-nvcc-cu12").allows(Version("12.9")));
}

TEST(FactOverrides, Format1OfFaultsAndTestedVersionsStillOpens) {
  const facts::Facts facts = value(facts::load(packages::hooks(), "tests/samples/facts-1"));
  ASSERT_EQ(facts.faults.size(), 1);
  EXPECT_TRUE(facts.faults[0].stops_training);
  EXPECT_EQ(facts.faults[0].sound_if_it_serves, Version("9.0"));
  EXPECT_EQ(facts.tested_sets().at(0).newest.at("typing-extensions").str(), "4.16.0");
}

TEST(FactOverrides, EveryKindOfFileHasASample) {
  for (const auto& path : os::find_in_directory("data", R"(\.toml$)")) {
    // The files of log rules share one format.
    const std::string name(file_name(path).starts_with("log-") ? "log-notes.toml"
                                                               : file_name(path));
    EXPECT_TRUE(os::read_file("tests/samples/facts-1/" + name)) << name;
  }
}

TEST(FactOverrides, MistakesAreNamed) {
  const Scratch scratch;
  const auto problem = [&](const std::string& rows) {
    scratch.write("hardware.toml", rows);
    return error_of(facts::load(packages::hooks(), scratch.path()));
  };
  EXPECT_THAT(error_of(facts::load(packages::hooks(), scratch.path())),
              HasSubstr("not a folder with .toml files"));
  EXPECT_THAT(problem("format = 2"), HasSubstr("has format 2"));
  EXPECT_THAT(problem("format = 1\nsource = \n"), HasSubstr("hardware.toml, line 2"));
  EXPECT_THAT(problem("format = 1"), HasSubstr("`source` is missing"));
  EXPECT_THAT(problem("format = 1\nsource = 'x'"), HasSubstr("it lists no architecture"));
  EXPECT_THAT(problem("architectures = []\n" + value(os::read_file("data/hardware.toml"))),
              HasSubstr("`architectures` is not a known key"));
  EXPECT_THAT(problem("format = 1\nsource = 'x'\n[[architecture]]\nname = 'A'\ncapability = "
                      "8.6\nchips = []\nopen_module = ''"),
              HasSubstr("line 3: `capability` should be text"));
  scratch.write("gpu.toml", "");
  EXPECT_THAT(problem(""), HasSubstr("gpu.toml is not named after"));
}

}  // namespace
}  // namespace gpuready
