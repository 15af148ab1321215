#include "explain/diagnosis.hpp"
#include "explain/language.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

using explain::Pattern;

const explain::Rulebook& real_rules() {
  static const explain::Rulebook book = value(explain::load_rulebook("data"));
  return book;
}

Findings explained(std::string_view log, size_t piece = std::string_view::npos) {
  explain::Reading reading;
  explain::Scanner scanner(real_rules(), reading.sightings);
  for (; !log.empty(); log.remove_prefix(std::min(piece, log.size()))) {
    scanner.feed(log.substr(0, piece));
  }
  scanner.finish();
  return explain::diagnose(reading, {}, real_rules(), real_facts()).findings;
}

constexpr std::string_view kOldCudnn =
    "Loaded runtime CuDNN library: 8.0.5 but source was compiled with: 8.1.0.\n";
constexpr std::string_view kNoHandle =
    "Could not create cudnn handle: CUDNN_STATUS_INTERNAL_ERROR\n";

TEST(Patterns, TheAnchorIsInEveryMatch) {
  EXPECT_EQ(Pattern(R"(ab(?:a much longer group)Fixed text\.\d+ end)").anchor(), "fixedtext.");
  EXPECT_EQ(Pattern("long enough words? x").anchor(), "longenoughword");
  EXPECT_EQ(Pattern(R"([a\]b-long-class-here]x{10,200000}y)").anchor(), "");
  EXPECT_EQ(Pattern("one long wording|another long one").anchor(), "");
}

TEST(Language, Conditions) {
  const explain::Values values{{"gpu", "12.0"}, {"newest", "9.0"}, {"name", "Torch"}};
  for (const char* condition : {"gpu", "!absent", "gpu > newest", "gpu >= 12", "absent|gpu",
                                "name == 'torch'", "!absent < 3"}) {
    EXPECT_TRUE(explain::holds(condition, values)) << condition;
  }
  for (const char* condition : {"absent", "gpu < newest", "gpu > 12", "gpu > absent", "name > 1"}) {
    EXPECT_FALSE(explain::holds(condition, values)) << condition;
  }
}

TEST(Language, Templates) {
  const explain::Values values{{"a", "{b}"}};
  EXPECT_EQ(explain::fill("{a}<< {b}>><<{?!b}.>>", values), "{b}.");
  EXPECT_EQ(explain::fill("{a} {b}", values), std::nullopt);
  EXPECT_EQ(explain::fill("{?!a}text", values), std::nullopt);
}

TEST(Scanner, FindsAMessageWhereverTheWindowEnds) {
  for (size_t length = 64'400; length < 65'700; length += 37) {
    const std::string filler(length, 'x');
    const Findings findings = explained(fmt::format("{0}\n{1}{0}", filler, kOldCudnn));
    ASSERT_THAT(causes(findings), ElementsAre("cudnn-version-mismatch")) << length;
    EXPECT_THAT(findings[0].summary, AllOf(HasSubstr("(8.0.5)"), HasSubstr("with 8.1.0.")));
  }
}

TEST(Scanner, KeepsNumbersWholeAndApart) {
  const std::string wording = "The NVIDIA driver on your system is too old (found version 11040)";
  for (size_t cut = 40; cut < wording.size(); ++cut) {
    const std::string log = wording.substr(0, cut) + "\n" + wording.substr(cut);
    EXPECT_THAT(explained(log, 1).at(0).summary, HasSubstr("CUDA 11.4")) << cut;
  }
  const Findings findings =
      explained("kernel version 470.57.2 does not match DSO version 470.86.0\n2021-11-23 next");
  EXPECT_THAT(findings.at(0).summary, HasSubstr("(470.86.0)"));
}

TEST(Diagnosis, NeighboursDecideWhyCudnnDidNotStart) {
  const auto beside = [](std::string_view line) {
    return causes(explained(fmt::format("{}\n{}", line, kNoHandle)));
  };
  EXPECT_THAT(beside(""), ElementsAre("gpu-memory-preallocation"));
  EXPECT_THAT(beside(kOldCudnn), ElementsAre("cudnn-version-mismatch"));
  EXPECT_THAT(beside("Possibly insufficient driver version: 384.81.0"),
              ElementsAre("driver-too-old"));
  EXPECT_THAT(beside("Could not load dynamic library 'libcudnn.so.8'"),
              ElementsAre("library-missing"));
  EXPECT_THAT(beside("totalMemory: 10.92GiB freeMemory: 301.50MiB"),
              ElementsAre("gpu-held-by-other-process"));
  EXPECT_THAT(beside("Memory usage: 20100000000 bytes free, 25400000000 bytes total"), IsEmpty());
}

TEST(Diagnosis, CheckDecidesWhatTheLogCannot) {
  const Findings checked{{.cause = Cause::no_gpu},
                         {.cause = Cause::library_missing, .subject = "libcufft"}};
  const Findings named =
      explain::combine(explained("Cannot dlopen some GPU libraries"), checked, real_rules());
  EXPECT_THAT(causes(named), ElementsAre("library-missing", "no-gpu"));
  EXPECT_EQ(named[0].subject, "libcufft");
  EXPECT_THAT(named[0].evidence, ElementsAre(HasSubstr("Cannot dlopen")));

  const Findings decided =
      explain::combine(explained("DNN library initialization failed"),
                       {{.cause = Cause::cudnn_version_mismatch}}, real_rules());
  ASSERT_EQ(decided.size(), 1);
  EXPECT_EQ(decided[0].cause, Cause::cudnn_version_mismatch);
}

TEST(Rulebook, MistakesAreNamed) {
  const auto problem = [](const std::string& rule) {
    const Scratch folder;
    folder.write("log-notes.toml", "format = 1\n[[rule]]\ncause = 'no-gpu'\n" + rule);
    return error_of(explain::load_rulebook(folder.path()));
  };
  EXPECT_THAT(problem("match = ['(']"), AllOf(HasSubstr("log-notes.toml"), HasSubstr("faulty")));
  EXPECT_THAT(problem("match = ['x*']"), HasSubstr("matches any log"));
  EXPECT_THAT(problem("match = ['a(?:b$|c)']"), HasSubstr("only at the two ends"));
  EXPECT_THAT(problem("match = ['%colour%']"), HasSubstr("%colour%"));
  EXPECT_THAT(problem("match = ['x']\nwhen = ['gpu => 3']"), HasSubstr("not a condition"));
  EXPECT_THAT(problem("match = ['x']\nwhen = ['gpus']"), HasSubstr("`gpus`"));
  EXPECT_THAT(problem("match = ['x']\nfix = ['{gpus}']"), HasSubstr("`gpus`"));
}

}  // namespace
}  // namespace gpuready
