#include "facts/described.hpp"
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
  for (const facts::Release& release :
       real_facts().releases_of(real_facts().gpu_package(kTensorFlow), kLinux)) {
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

TEST(Facts, EveryEmbeddedFileCanBeRead) {
  // A folder that is given is read whole, and not on first use.
  EXPECT_TRUE(facts::load(packages::hooks(), "data"));
}

TEST(Facts, HoldNoReleasesOfAPackageThatWasNotMeasured) {
  for (const GpuPackage& package : {GpuPackage(), GpuPackage(Profile{.name = "unheard-of"})}) {
    const Build build{.package = package, .version = Version("1.0")};
    EXPECT_THAT(real_facts().releases_of(package, kWindows), IsEmpty());
    EXPECT_EQ(real_facts().release_or_stand_in(build), nullptr);
    EXPECT_FALSE(real_facts().predate(build));
  }
}

}  // namespace
}  // namespace gpuready
