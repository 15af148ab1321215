// The quick ways to read a file give the bytes that the plain way does.

#include <csignal>
#include <deque>
#include <random>

#include "binary/buffered_file.hpp"
#include "binary/file_cursor.hpp"
#include "binary/section_scan.hpp"
#include "os/files.hpp"
#include "probe/environment/distributions.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

constexpr size_t kMegabyte = 1U << 20U;

class CountedFile final : public RandomAccess {
 public:
  explicit CountedFile(const std::string& path) : file_(value(os::open_file(path))) {}

  [[nodiscard]] uint64_t size() const override { return file_->size(); }
  Result<> read_into(uint64_t offset, std::span<char> buffer) override {
    ++reads;
    return file_->read_into(offset, buffer);
  }
  std::unique_ptr<Mapping> map(uint64_t offset, size_t length) override {
    auto mapping = file_->map(offset, length);
    mappings += mapping ? 1 : 0;
    after_mapping();
    return mapping;
  }

  int reads = 0;
  int mappings = 0;
  std::function<void()> after_mapping = [] {};

 private:
  std::unique_ptr<RandomAccess> file_;
};

class Reading : public testing::Test {
 protected:
  // No two places in it look alike.
  std::string make_file(size_t size) {
    for (uint32_t number = 0; content.size() < size; ++number) {
      content += std::to_string(number);
    }
    content.resize(size);
    scratch.write("file", content);
    return scratch / "file";
  }

  // Looks at up to `most_seen` bytes, then moves on by up to `most_passed`, until `end`.
  void walk(binary::FileCursor& cursor, uint64_t end, size_t most_seen, size_t most_passed) {
    std::mt19937 random(static_cast<unsigned>(end));
    while (cursor.position() < end) {
      const uint64_t left = end - cursor.position();
      const size_t count = 1 + (random() % most_seen);
      const std::string_view seen = value(cursor.peek(count));
      ASSERT_GE(seen.size(), std::min(count, left));
      ASSERT_LE(seen.size(), left);
      ASSERT_TRUE(
          std::string_view(content).substr(cursor.position()).starts_with(seen.substr(0, count)))
          << cursor.position();
      ASSERT_TRUE(cursor.advance(std::min(left, random() % most_passed)));
    }
    EXPECT_EQ(value(cursor.peek(1)), "");
    EXPECT_THAT(error_of(cursor.advance(1)), HasSubstr("cut off"));
    EXPECT_TRUE(cursor.confirm());
  }

  Scratch scratch;
  std::string content;
};

TEST_F(Reading, ACursorMapsWhatItReadsDenselyAndCopiesTheRest) {
  const std::string path = make_file(35 * kMegabyte);
  const uint64_t end = content.size() - 777;
  for (const auto& [most_seen, most_passed] : {std::pair{64U, 4000U}, {200'000U, 200'000U}}) {
    CountedFile file(path);
    binary::FileCursor cursor(file, 4099, end);
    walk(cursor, end, most_seen, most_passed);
    EXPECT_EQ(file.mappings, 2) << most_seen;
    EXPECT_LT(file.reads, 40) << most_seen;
  }
  CountedFile file(path);
  binary::FileCursor cursor(file, 4099, end);
  walk(cursor, end, 64, 400'000);
  EXPECT_EQ(file.mappings, 0);
}

TEST_F(Reading, OnlySoManyCursorsMapAtOnceAndTheOthersCopy) {
  CountedFile file(make_file(kMegabyte));
  std::deque<binary::FileCursor> cursors;
  while (cursors.size() < 40) {
    walk(cursors.emplace_back(file, 0, content.size()), content.size(), 100'000, 100'000);
  }
  EXPECT_EQ(file.mappings, 16);
  cursors.clear();
  walk(cursors.emplace_back(file, 0, content.size()), content.size(), 100'000, 100'000);
  EXPECT_EQ(file.mappings, 17);
}

TEST_F(Reading, AFileThatIsCutWhileItIsMappedIsAnErrorAndNoCrash) {
  // The loss is noticed at the end of the first, and midway in the second.
  for (const size_t size : {kMegabyte, 3 * kMegabyte}) {
    CountedFile file(make_file(size));
    file.after_mapping = [&] { scratch.sh("truncate -s 500000 file"); };
    EXPECT_THAT(error_of(binary::scan_sections(file, {{".rodata", {0, size}, true}},
                                               binary::PtxSource::text)),
                HasSubstr("cut off while it was read"));
  }
  CountedFile file(make_file(kMegabyte));
  file.after_mapping = [&] { scratch.sh("truncate -s 0 file"); };
  EXPECT_THAT(error_of(binary::visit_extent(file, {0, kMegabyte}, binary::PtxSource::text, {})),
              HasSubstr("cut off while it was read"));
}

TEST_F(Reading, AnyOtherBusErrorStillEndsTheProgram) {
  CountedFile file(make_file(kMegabyte));
  const auto mapping = file.map(5, 100);
  ASSERT_NE(mapping, nullptr);
  EXPECT_EQ(mapping->bytes(), content.substr(5, 100));
  EXPECT_DEATH(static_cast<void>(raise(SIGBUS)), "");
}

TEST_F(Reading, SmallReadsOfOnePlaceReachTheFileOnce) {
  CountedFile file(make_file(300'001));
  binary::BufferedFile buffered(file);
  for (uint64_t offset = 0; offset <= content.size(); offset += 97) {
    ASSERT_EQ(value(buffered.read_up_to(offset, 256)), content.substr(offset, 256));
  }
  EXPECT_LT(file.reads, 160);
  EXPECT_EQ(value(buffered.read_at(7, 100'000)), content.substr(7, 100'000));
  std::string beyond(2, '\0');
  EXPECT_THAT(error_of(buffered.read_into(content.size() - 1, beyond)), HasSubstr("cut off"));
}

TEST_F(Reading, ALongRecordLosesNoLibrary) {
  std::string record = std::string(100'000, 'x') + ".py,,\n";
  std::map<std::string, uint64_t> expected;
  for (uint64_t number = 0; number < 10'000; ++number) {
    record += fmt::format("p/lib{0}.so.1,sha256=x,{0}\r\n", number);
    expected[scratch / fmt::format("p/lib{}.so.1", number)] = number;
  }
  scratch.write("p-1.dist-info/RECORD", trim(record));
  const probe::Distribution distribution{Version("1"), scratch / "p-1.dist-info"};
  EXPECT_EQ(distribution.recorded_libraries(), expected);
}

}  // namespace
}  // namespace gpuready
