#include "source_build/run/bazel_progress.hpp"

#include <fmt/core.h>

#include "base/regex.hpp"

namespace gpuready::source_build {
namespace {

using namespace std::chrono_literals;
using std::chrono::seconds;

// The first minute races through links and through what an earlier run built.
constexpr seconds kWarmUp = 1min;
constexpr seconds kShortestSpan = 1min;
constexpr seconds kLongestSpan = 20min;

std::string duration_text(seconds time) {
  const auto minutes = time.count() / 60;
  if (minutes == 0) {
    return fmt::format("{} s", time.count());
  }
  return minutes < 60 ? fmt::format("{} min", minutes)
                      : fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

int number_in(const std::string& text) {
  return parse_int(join(capture_all(text, R"((\d+))"), "")).value_or(0);
}

}  // namespace

void BazelProgress::feed(std::string_view bytes, seconds now) {
  constexpr size_t kLongestCount = 64;
  for (const char byte : bytes) {
    if (byte == '\n' || byte == '\r') {
      read_line(partial_, now);
      partial_.clear();
    } else if (partial_.size() < kLongestCount) {
      partial_ += byte;
    }
  }
}

void BazelProgress::read_line(std::string_view text, seconds now) {
  // Thousands are marked as the user's language marks them.
  const auto count = match_groups(text, R"(^\[(\d[^/\]a-z]*) / (\d[^\]a-z]*)\])");
  if (!count) {
    return;
  }
  total_ = number_in(count->at(1));
  recent_.push_back({now, number_in(count->at(0))});
  while (recent_.size() > 1 && recent_[1].time <= std::max(kWarmUp, now - kLongestSpan)) {
    recent_.pop_front();
  }
}

std::string BazelProgress::line(seconds now) const {
  if (recent_.empty() || total_ == 0) {
    return fmt::format("Fetching and analysing, {} so far", duration_text(now));
  }
  const int64_t done = recent_.back().done;
  std::string text = fmt::format("{} of {} actions ({}%), {} so far", done, total_,
                                 done * 100 / total_, duration_text(now));
  const int64_t gained = done - recent_.front().done;
  if (const seconds span = now - recent_.front().time; span >= kShortestSpan && gained > 0) {
    text += fmt::format(", roughly {} left",
                        duration_text(span * std::max<int64_t>(total_ - done, 0) / gained));
  }
  return text;
}

}  // namespace gpuready::source_build
