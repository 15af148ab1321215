// What src/python adds to the standards. tests/cli holds the rest to Python's own libraries.

#include "facts/dependencies.hpp"
#include "model/platform.hpp"
#include "packages/hooks.hpp"
#include "python/requirement.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

TEST(Tags, SayWhichPythonAndGlibcAWheelNeeds) {
  const auto needs = [](const char* metadata) {
    const python::Tags tags = python::declared_tags(metadata);
    return python::sole_python(tags).str() + "|" + python::oldest_glibc(tags).str();
  };
  EXPECT_EQ(needs("Tag: cp37-cp37m-manylinux2010_x86_64\r\n"), "3.7|2.12");
  EXPECT_EQ(needs("Tag: cp312-cp312-manylinux_2_28_x86_64\nTag: cp312-cp312-manylinux_2_27_x86_64"),
            "3.12|2.27");
  EXPECT_EQ(needs("Tag: cp39-abi3-linux_x86_64"), "|");
  EXPECT_EQ(needs("Tag: cp310.cp311-none-win_amd64"), "|");
  EXPECT_EQ(needs("Tag: nonsense"), "|");
}

TEST(Tags, AHugeCompressedSetIsRefused) {
  const std::string part = join(Strings(2000, "a"), ".");
  EXPECT_FALSE(python::parse_tags(join({part, part, part}, "-")).has_value());
}

TEST(Requirement, AppliesByPythonSystemAndExtra) {
  const auto applies = [](const std::string& marker, const char* version,
                          Platform platform = kLinux, const std::string& extra = "") {
    return value(python::Requirement::parse("x; " + marker))
        .applies(platform.markers(Version(version)), extra);
  };
  EXPECT_TRUE(applies("python_version >= '3.12'", "3.12.1"));
  EXPECT_FALSE(applies("python_version >= '3.12'", "3.9.18"));
  EXPECT_TRUE(applies("python_full_version < '3.11.3'", "3.11.2"));
  EXPECT_TRUE(applies("platform_machine == 'AMD64' and sys_platform == 'win32'", "3.11", kWindows));
  EXPECT_FALSE(applies("platform_machine == 'x86_64' and extra == 'and-cuda'", "3.11"));
  EXPECT_TRUE(
      applies("platform_machine == 'x86_64' and extra == 'and-cuda'", "3.11", kLinux, "and-cuda"));
  EXPECT_TRUE(applies("platform_release > '5' or os_name == 'posix'", "3.11"));
}

TEST(Specifiers, AReleaseRangeAllowsTheSameFinalReleases) {
  for (const char* comparison : {"<", "<=", ">", ">=", "!="}) {
    for (const char* bound : {"2.1", "2.1rc1", "2.1.post1", "2.1.dev0"}) {
      const auto versions = value(python::Specifiers::parse(std::string(comparison) + bound));
      for (const char* release : {"2.0.9", "2.1.0", "2.1.1"}) {
        EXPECT_EQ(value(versions.release_range()).allows(Version(release)),
                  versions.allows(release))
            << versions.str() << " " << release;
      }
    }
  }
}

TEST(Dependencies, EveryPatchHasThem) {
  for (const char* framework : {kTensorFlow, kTorch, kJax}) {
    for (const facts::Release& release :
         real_facts().releases_of(real_facts().gpu_package(framework), kLinux)) {
      for (const Version& patch : release.patches) {
        EXPECT_NE(real_facts().dependencies().of(framework, patch), nullptr)
            << framework << " " << patch.str();
      }
    }
  }
}

TEST(Dependencies, Format1StillOpens) {
  const facts::Facts facts = value(facts::load(packages::hooks(), "tests/samples/facts-1"));
  EXPECT_EQ(facts.dependencies().rows.at(0).needs.at(0).versions.str(), ">=3.5");
  EXPECT_THAT(facts.dependencies().numpy.at(0).pythons, ElementsAre(Version("3.12")));
}

}  // namespace
}  // namespace gpuready
