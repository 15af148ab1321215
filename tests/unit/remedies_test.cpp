#include "report/page.hpp"
#include "support.hpp"
#include "workflow/follow_up.hpp"

namespace gpuready {
namespace {

TEST(Remedies, AreWordedLast) {
  const Remedies remedies{
      "First:",
      SetVariable{"A", "b c", kLinux},
      SetVariable{"A", {}, kWindows},
      Install{"/e/python", true, {"x==1"}, Install::Mode::replace, "https://index.example/cu1"},
      Install{"/e/python", false, {"x"}},
      Command{.name = "fix", .python = "/e", .flags = {"--allow-root"}}};
  EXPECT_THAT(lines_of(remedies),
              ElementsAre("First:", "$ export A='b c'", "$ Remove-Item Env:A",
                          "$ /e/python -m pip install --force-reinstall --no-deps x==1 "
                          "--index-url=https://index.example/cu1",
                          "$ uv pip install --python /e/python x",
                          "$ gpuready fix --python /e --allow-root"));
}

TEST(Remedies, OfLogRulesKeepTheirWordsAndGainThePython) {
  const Strings lines{"Run `gpuready check`.", "$ gpuready check", "$ gpuready probe",
                      "$ sudo dmesg | gpuready explain -", "$ gpuready plan x --gpu \"YOUR GPU\""};
  Findings findings(1);
  std::ranges::transform(lines, std::back_inserter(findings[0].fix), parse_remedy);
  EXPECT_EQ(lines_of(findings[0].fix), lines);

  workflow::name_python("/e", findings);
  Strings aimed = lines;
  aimed[1] += " --python /e";
  EXPECT_EQ(lines_of(findings[0].fix), aimed);
}

TEST(Remedies, AreShownOnceForLikeFindings) {
  const auto damaged = [](const std::string& name, const std::string& advice) {
    return Finding{.cause = Cause::library_damaged,
                   .summary = name + " is damaged.",
                   .evidence = {"it is cut off", "/lib/" + name},
                   .fix = {advice}};
  };
  report::Page page(report::Colour::off);
  page.findings({damaged("a", "Do this."), damaged("b", "Do that."), damaged("c", "Do this.")});
  EXPECT_EQ(page.text(), R"(error: a is damaged. [library-damaged]
  - it is cut off
  - /lib/a
  Also: c is damaged.
  - /lib/c
  Fix: Do this.

error: b is damaged. [library-damaged]
  - it is cut off
  - /lib/b
  Fix: Do that.
)");
}

}  // namespace
}  // namespace gpuready
