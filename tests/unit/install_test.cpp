#include <nlohmann/json.hpp>

#include "install/startup_file.hpp"
#include "model/json.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

std::string startup_text(const install::StartupFile& file, const GpuPackages& known) {
  return install::startup_steps(file, known).at(0).get<action::Write>().content;
}

TEST(StartupFile, HasTheModulesAndVariablesOfTheProfiles) {
  const std::string text = startup_text({"/site"}, real_facts().gpu_packages);
  EXPECT_THAT(text, HasSubstr(R"(while name in ("tensorflow", "torch", "jax") and)"));
  EXPECT_THAT(text, HasSubstr(R"(    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true"))"));
  EXPECT_FALSE(install::sets_large_jit_cache(text));
  EXPECT_TRUE(install::sets_large_jit_cache(startup_text({.large_jit_cache = true}, {})));
}

TEST(StartupFile, WatchesForAnotherPackageOnlyOnRequest) {
  Profile profile{.name = "other"};
  profile.layout.module = "its_module";
  const GpuPackage other(profile);
  EXPECT_THAT(startup_text({}, {other}),
              AllOf(HasSubstr("name in () and"), Not(HasSubstr("VARIABLE"))));
  EXPECT_THAT(startup_text({.preloads_for = {other}}, {other}),
              HasSubstr(R"(name in ("its_module",) and)"));
}

TEST(Steps, KeepTheFieldsThatJournalsKnowThemBy) {
  EXPECT_EQ(Json(Step{"w", action::Edit{"/f", "old", "new"}, Step::Stage::prepare}).dump(),
            R"({"kind":"edit","why":"w","argv":[],"env":{},"path":"/f","target":"old",)"
            R"("content":"new","stage":"prepare"})");
  EXPECT_EQ(Json(Step{"w", action::Copy{"/to", "/from"}}).dump(),
            R"({"kind":"copy","why":"w","argv":[],"env":{},"path":"/to","target":"/from"})");
}

}  // namespace
}  // namespace gpuready
