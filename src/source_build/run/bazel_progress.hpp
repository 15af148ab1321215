// Bazel's count of actions, and a guess at the time that the rest will take.
#pragma once

#include <chrono>
#include <deque>
#include <string>

namespace gpuready::source_build {

class BazelProgress {
 public:
  // `now` is the time since Bazel started.
  void feed(std::string_view bytes, std::chrono::seconds now);

  // "1200 of 9000 actions (13%), 12 min so far, roughly 1 h 20 min left"
  [[nodiscard]] std::string line(std::chrono::seconds now) const;

 private:
  struct Sample {
    std::chrono::seconds time;
    int done = 0;
  };

  void read_line(std::string_view text, std::chrono::seconds now);

  std::string partial_;
  std::deque<Sample> recent_;
  int total_ = 0;
};

}  // namespace gpuready::source_build
