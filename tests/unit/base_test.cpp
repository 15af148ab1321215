#include "base/encoding.hpp"
#include "base/path.hpp"
#include "base/shell.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

bool allows(const char* range, const char* version) {
  return value(VersionRange::parse(range)).allows(Version(version));
}

TEST(Version, OrdersByNumberAndKeepsItsSpelling) {
  EXPECT_LT(Version("2.9"), Version("2.10"));
  EXPECT_EQ(Version("12.0"), Version("12.0.0"));
  EXPECT_EQ(Version("2.21.0rc1").series(), Version(2, 21));
  EXPECT_EQ(Version("580.95.05").str(), "580.95.05");
  EXPECT_FALSE(Version("none").known());
  EXPECT_FALSE(Version("99999999999999").known());
}

TEST(VersionRange, FollowsPythonsSpecifiers) {
  EXPECT_TRUE(allows(">=1.16.0,<1.19.0", "1.18.5"));
  EXPECT_FALSE(allows(">=1.16.0,<1.19.0", "1.19"));
  EXPECT_TRUE(allows("~=1.19.2", "1.19.5"));
  EXPECT_FALSE(allows("~=1.19.2", "1.20.0"));
  EXPECT_FALSE(allows("!=4.21.0,<5.0.0dev", "4.21.0"));
  EXPECT_FALSE(allows("<5.0.0dev", "5.0.0"));
  EXPECT_TRUE(allows("==2.1.*", "2.1.4"));
  EXPECT_FALSE(allows("==2.1.*", "2.10.1"));
  EXPECT_TRUE(allows("<=1.24.3", "1.24.3"));
  EXPECT_FALSE(allows(">1.24.3", "1.24.3"));
  EXPECT_THAT(error_of(VersionRange::parse("=>2")), HasSubstr("'=>2'"));
}

TEST(VersionRange, KnowsWhenNothingFits) {
  for (const char* possible : {"", "<2", ">1.26,<2", "==1.19.*,>1.19.2", ">=2,!=2.0.*"}) {
    EXPECT_TRUE(value(VersionRange::parse(possible)).allows_any()) << possible;
  }
  for (const char* impossible : {">=2,<2", "==1.26.4,>=2", "~=1.19.2,>=1.20"}) {
    EXPECT_FALSE(value(VersionRange::parse(impossible)).allows_any()) << impossible;
  }
}

TEST(Text, PrintableDropsTerminalEscapes) {
  EXPECT_EQ(printable("a\033[31mb\033]0;title\ac\rd\xc2\x9b é"), "abcd é");
  EXPECT_EQ(printable("cut\033["), "cut");
}

TEST(Path, InsideMeansBelow) {
  EXPECT_TRUE(is_inside("/env/lib/../bin/python", "/env/"));
  EXPECT_FALSE(is_inside("/env2/lib", "/env"));
  EXPECT_FALSE(is_inside("/env/../etc", "/env"));
}

TEST(Path, WindowsOwnAreUnderstoodAnywhere) {
  EXPECT_EQ(normal_path(R"(C:\Users\..\env\.\Lib\)"), "C:/env/Lib");
  EXPECT_EQ(normal_path("C:/.."), "C:/");
  EXPECT_EQ(parent_path("C:/env"), "C:/");
  EXPECT_EQ(parent_path("C:/"), "C:/");
  EXPECT_EQ(file_name(R"(C:\env\python.exe)"), "python.exe");
  EXPECT_EQ(join_path("C:/env", R"(D:\cuda)"), "D:/cuda");
  EXPECT_TRUE(is_inside("c:/ENV/Lib", R"(C:\env)"));
  EXPECT_EQ(is_inside("/ENV/lib", "/env"), kOnWindows);
  EXPECT_EQ(relative_path("C:/env/Lib/X.dll", "c:/ENV/bin"), "../Lib/X.dll");
  EXPECT_EQ(relative_path("D:/x", "C:/env"), "D:/x");
}

TEST(Path, DotsAreResolvedAsText) {
  EXPECT_EQ(normal_path("/../a//b/./../c/"), "/a/c");
  EXPECT_EQ(normal_path("a/../.."), "..");
  EXPECT_EQ(normal_path("a/.."), ".");
  EXPECT_EQ(parent_path("/a"), "/");
  EXPECT_EQ(relative_path("/a", "/a"), ".");
}

TEST(Text, Utf16IsKnownByItsMark) {
  EXPECT_EQ(decoded_text({"\xff\xfe"
                          "a\0\x16\x04\xac\x20\x3d\xd8\0\xde",
                          12}),
            "aЖ€😀");
  EXPECT_EQ(decoded_text("\xef\xbb\xbfz"), "z");
}

TEST(Text, Utf16MayBeCutAnywhere) {
  for (const std::string_view bytes : {std::string_view("\xff\xfe\x3d\xd8\0\xde\x16\x04z\0", 10),
                                       std::string_view("\xfe\xff\xd8\x3d\xde\0\x04\x16\0z", 10)}) {
    for (size_t step = 1; step < bytes.size(); ++step) {
      TextDecoder decoder;
      std::string text(decoder.feed(bytes.substr(0, 2)));
      for (size_t at = 2; at < bytes.size(); at += step) {
        text += decoder.feed(bytes.substr(at, step));
      }
      EXPECT_EQ(text, "😀Жz") << step;
    }
  }
}

TEST(Shell, QuotesForPowerShell) {
  EXPECT_EQ(
      shell_command({"C:/My env/python.exe", "-m", "pip", "numpy<2", "$it's"}, Shell::powershell),
      R"(& "C:/My env/python.exe" -m pip "numpy<2" '$it''s')");
}

}  // namespace
}  // namespace gpuready
