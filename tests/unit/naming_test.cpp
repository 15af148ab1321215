#include "resolve/naming.hpp"

#include "support.hpp"

namespace gpuready {
namespace {

GpuPackage made_up() {
  return GpuPackage({.name = "kiln",
                     .naming = {.plugins = {"kiln-{variant}-core"},
                                .variant_prefix = "nv",
                                .index_folders = {"/wheels/", "/wheels/beta/"}}});
}

TEST(Naming, AVariantIsAWholeWordOfANameOrAnExtra) {
  EXPECT_EQ(resolve::variant_in(made_up(), "kiln", {"docs", "nv12-local"}, {}), "nv12");
  EXPECT_EQ(resolve::variant_in(made_up(), "kiln-nv13-core", {}, {}), "nv13");
  EXPECT_EQ(resolve::variant_in(made_up(), "kiln", {"cpu"}, {}), "cpu");
  EXPECT_EQ(resolve::variant_in(made_up(), "kiln", {"nv", "nv12x", "cuda12"}, {}), "");
  EXPECT_TRUE(resolve::is_plugin(made_up(), "kiln-nv13-core"));
  EXPECT_FALSE(resolve::is_plugin(made_up(), "kiln-cpu-core"));
  EXPECT_FALSE(resolve::is_plugin(made_up(), "kiln-nv13-tools"));
}

TEST(Naming, AnIndexNamesAVariantOnlyInTheFoldersOfTheProfile) {
  EXPECT_EQ(resolve::variant_at_index(made_up(), "https://x.example/wheels/cu126/"), "cu126");
  EXPECT_EQ(resolve::variant_at_index(made_up(), "https://x.example/wheels/beta/cpu"), "cpu");
  EXPECT_EQ(resolve::variant_at_index(made_up(), "https://x.example/whl/cu126"), "");
}

TEST(Naming, APackageThatPinsItsLibrariesComesLastInARequest) {
  Strings names;
  for (const auto& wanted : asked({"torch", "jax", "tensorflow"}).gpu_packages) {
    names.push_back(wanted.package->name);
  }
  EXPECT_THAT(names, ElementsAre("tensorflow", "jax", "torch"));
}

TEST(Naming, OnlyAPackageWithMeasuredReleasesIsPlanned) {
  EXPECT_FALSE(resolve::is_planned(made_up(), real_facts()));
  EXPECT_TRUE(resolve::is_planned(real_facts().gpu_package("jax"), real_facts()));
}

TEST(Naming, ARequestRemembersWhatItsSpecSaysWithoutTheFiles) {
  const resolve::Request request = asked({"torch>=2.5"}, {"torch==2.6.0+cu126"});
  EXPECT_EQ(request.first().variant, "cu126");
  EXPECT_FALSE(request.first().versions.allows(Version("2.7.0")));
  EXPECT_EQ(request.first().by_spec.variant, "");
  EXPECT_TRUE(request.first().by_spec.versions.allows(Version("2.7.0")));
}

}  // namespace
}  // namespace gpuready
