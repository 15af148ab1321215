#include "built.hpp"
#include "execute/repairs.hpp"
#include "os/files.hpp"
#include "os/memory_file.hpp"
#include "os/process.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

os::Outcome run_child(const Strings& words, int seconds = 60) {
  Strings argv{built("child")};
  append(argv, words);
  return os::run_captured({argv, {{"GREETING", "привет"}}, "C:/windows"},
                          std::chrono::seconds(seconds));
}

TEST(Process, ArgumentsArriveAsTheyAre) {
  const Strings words{"say", "a b", "", R"(C:\my dir\)", R"(say \"hi")", "%PATH%&^", "中\n文"};
  EXPECT_EQ(run_child(words).out, join(words, "|") + "|привет|C:/windows");
}

TEST(Process, TellsEachWayOfEnding) {
  EXPECT_EQ(run_child({"4"}).describe(), "exited with status 4");
  EXPECT_THAT(run_child({"crash"}).describe(), HasSubstr("0xC0000005"));
  EXPECT_EQ(run_child({"sleep"}, 1).end, os::Outcome::End::timed_out);
  EXPECT_THAT(os::run_captured({{"no-such-program"}}, std::chrono::seconds(9)).describe(),
              HasSubstr("could not be started"));
}

TEST(Files, PathsMayBeLongAndInAnyScriptAndCase) {
  const Scratch scratch;
  const std::string folder = fmt::format("{0}/{0}/文件夹", std::string(150, 'x'));
  scratch.write(folder + "/Файл.DLL",
                "a\r\n\x1a"
                "b");
  EXPECT_EQ(value(os::read_file(scratch / (folder + "/файл.dll"))),
            "a\r\n\x1a"
            "b");
  EXPECT_THAT(os::find_in_directory(scratch / folder, R"(\.dll$)"),
              ElementsAre(scratch / (folder + "/Файл.DLL")));
  EXPECT_EQ(os::absolute_path(scratch / (folder + "\\..\\文件夹")), scratch / folder);
  EXPECT_THAT(error_of(os::open_file(scratch / folder)), HasSubstr("folder"));
  EXPECT_THAT(error_of(os::read_file(scratch / "absent")), HasSubstr("error 2"));
}

TEST(Files, AShareIsARoot) {
  EXPECT_EQ(normal_path(R"(\\server\share\a\..\..\b)"), "//server/share/b");
  EXPECT_EQ(parent_path("//server/share/b"), "//server/share/");
}

TEST(Files, AChildsInputIsRemovedAfterwards) {
  auto file = value(os::make_memory_file("text"));
  EXPECT_EQ(value(os::read_file(file.path)), "text");
  file.owner.reset();
  EXPECT_FALSE(os::exists(file.path));
}

TEST(Repairs, AreUndoneExactlyAndOneAtATime) {
  const Scratch scratch;
  scratch.write("env/Lib/kept", "kept");
  scratch.write("cuda/ptxas.exe", "old");
  scratch.write("new.exe", "newer");
  EXPECT_TRUE(os::set_mode(scratch / "cuda/ptxas.exe", 0444));
  const os::Tree before = value(os::read_tree(scratch.path()));
  auto repairs = value(execute::Repairs::open(scratch / "env"));
  EXPECT_THAT(error_of(execute::Repairs::open(scratch / "env")), HasSubstr("another gpuready"));
  EXPECT_TRUE(repairs.begin("fix", {scratch / "env/Lib", scratch / "cuda/ptxas.exe"}));
  const std::vector<Step> steps{
      {.action = action::Copy{scratch / "cuda/ptxas.exe", scratch / "new.exe"}},
      {.action = action::Write{scratch / "env/Lib/a/b", "b"}}};
  EXPECT_EQ(error_of(repairs.run(steps, [](const Step&, size_t, size_t) {})), "(no error)");
  EXPECT_TRUE(repairs.finish());
  EXPECT_EQ(os::read_text_or_empty(scratch / "cuda/ptxas.exe"), "newer");
  EXPECT_EQ(error_of(repairs.undo_last()), "(no error)");
  EXPECT_EQ(value(os::read_tree(scratch.path())), before);
}

}  // namespace
}  // namespace gpuready
