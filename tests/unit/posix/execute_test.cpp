#include "execute/executor.hpp"
#include "os/files.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

class Execute : public testing::Test {
 protected:
  Step shell(const std::string& script) const {
    return {.why = "test",
            .action = action::Run{{"sh", "-ec", "cd \"$0\"; " + script, scratch.path()}}};
  }

  std::string run(const std::vector<Step>& steps,
                  execute::Root root = execute::Root::forbidden) const {
    const Plan plan{.prefix = scratch.path(), .layout = "venv 3.11", .steps = steps};
    return error_of(execute::run_plan(plan, root, [](const Step&, size_t, size_t) {}));
  }

  std::string text(const std::string& name) const { return os::read_text_or_empty(scratch / name); }

  Scratch scratch;
};

TEST_F(Execute, ResumesAtTheStepThatFailed) {
  const std::vector<Step> steps{shell("printf 1 >> log"), shell("test -e mended; printf 2 >> log"),
                                shell("printf 3 >> log")};
  EXPECT_THAT(run(steps), HasSubstr("step 2 of 3 (test) failed: sh exited with status 1"));
  scratch.write("mended", "");
  EXPECT_EQ(run(steps), "(no error)");
  EXPECT_EQ(text("log"), "123");
  EXPECT_EQ(run(steps), "(no error)");
  EXPECT_EQ(text("log"), "123123") << "a finished plan runs afresh, which repairs";
}

TEST_F(Execute, SurvivesAJournalCutAtAnyByte) {
  const std::vector<Step> steps{shell("printf 1 >> log"), shell("printf 2 >> log")};
  run(steps);
  const std::string whole = value(os::read_file(execute::journal_path(scratch.path())));
  Strings outcomes;
  for (size_t length = 0; length < whole.size() - 1; ++length) {
    const auto history = value(execute::parse_journal(whole.substr(0, length)));
    add_once(
        outcomes,
        std::to_string(
            execute::remaining_steps({.steps = steps}, history, execute::Root::forbidden).size()));
  }
  EXPECT_THAT(outcomes, ElementsAre("2", "1", "0"));

  scratch.write(".gpuready/journal.jsonl", whole.substr(0, whole.rfind("\"done\"")));
  EXPECT_EQ(run(steps), "(no error)");
  EXPECT_EQ(text("log"), "122");
  EXPECT_TRUE(value(execute::read_history(scratch.path())).ever_finished);
}

TEST_F(Execute, LeavesRootsStepsAloneUnlessAllowed) {
  Step step = shell("printf root >> log");
  step.needs_root = true;
  EXPECT_EQ(run({step, shell("printf user >> log")}), "(no error)");
  EXPECT_EQ(text("log"), "user");
}

TEST_F(Execute, RemembersHowToUndoAStepThatWasCutShort) {
  Step step = shell("false");
  step.get<action::Run>().undo = {"apt-mark", "unhold", "libcudnn8"};
  run({step});
  run({step});
  const auto steps = execute::undo_steps(value(execute::read_history(scratch.path())));
  ASSERT_EQ(steps.size(), 1);
  EXPECT_EQ(steps[0].argv(), step.get<action::Run>().undo);
}

TEST_F(Execute, KeepsADownloadOnlyIfItsChecksumIsRight) {
  scratch.write("served", "abc");
  Step step{.action =
                action::Download{.path = scratch / "new/file",
                                 .url = "file://" + replace_all(scratch / "served", " ", "%20"),
                                 .sha256 = std::string(64, '0')}};
  EXPECT_THAT(run({step}), HasSubstr("should have 000"));
  EXPECT_THAT(os::list_directory(scratch / "new"), IsEmpty());
  step.get<action::Download>().sha256 =
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  EXPECT_EQ(run({step}), "(no error)");
  scratch.sh("rm served");
  EXPECT_EQ(run({step}), "(no error)") << "it is not fetched twice";
  EXPECT_EQ(text("new/file"), "abc");
}

TEST_F(Execute, PassesOverOnlyTheLinksThatAreOptional) {
  Step step{.action = action::Link{scratch / "link", scratch / "absent"}};
  EXPECT_THAT(run({step}), HasSubstr("does not exist"));
  step.get<action::Link>().optional = true;
  EXPECT_EQ(run({step}), "(no error)");
}

TEST_F(Execute, BacksUpWhatItReplaces) {
  scratch.write("settings", "mine");
  scratch.write("lib/libcudnn.so.8", "real");
  scratch.write("lib/other.txt", "");
  scratch.write("site/libcudnn.so.8", "stray");
  const std::vector<Step> steps{
      {.action = action::Write{scratch / "settings", "ours"}},
      {.action = action::Link{scratch / "site", scratch / "lib", "^libcu"}}};
  run(steps);
  run(steps);
  EXPECT_EQ(text("settings"), "ours");
  EXPECT_EQ(os::link_target(scratch / "site/libcudnn.so.8"), "../lib/libcudnn.so.8");
  EXPECT_FALSE(os::exists(scratch / "site/other.txt"));
  EXPECT_EQ(text(".gpuready/backup/1/settings"), "mine");
  EXPECT_EQ(text(".gpuready/backup/2/libcudnn.so.8"), "stray");
  EXPECT_THAT(os::list_directory(scratch / ".gpuready/backup"), ElementsAre("1", "2"));
}

TEST_F(Execute, ForgetsOnlyThePackageThatWasHalfInstalled) {
  scratch.sh("mkdir -p site/users-1.dist-info");
  Step install = shell(
      "test ! -e mended || exit 0; mkdir site/whole-1.dist-info site/half-1.dist-info;"
      "touch site/whole-1.dist-info/INSTALLER; kill -9 $$");
  install.get<action::Run>().installs_into = scratch / "site";
  EXPECT_THAT(run({install}), HasSubstr("signal 9"));
  scratch.write("mended", "");
  EXPECT_EQ(run({install}), "(no error)");
  EXPECT_THAT(os::list_directory(scratch / "site"),
              ElementsAre("users-1.dist-info", "whole-1.dist-info"));
}

TEST_F(Execute, OneRunAtATime) {
  const auto first = execute::Journal::open(scratch.path());
  EXPECT_THAT(run({shell("touch ran")}), HasSubstr("another gpuready"));
  EXPECT_FALSE(os::exists(scratch / "ran"));
}

}  // namespace
}  // namespace gpuready
