// Runs the steps of a source build, with a journal and a log in the build's folder.
#pragma once

#include <functional>

#include "execute/journal.hpp"
#include "os/process.hpp"

namespace gpuready::execute {

using Output = std::function<void(std::string_view bytes)>;

struct StepFailure {
  std::string message;
  std::string output;  // its end
  bool interrupted = false;
};

class Builder {
 public:
  // Only one may be open for a folder.
  static Result<Builder> open(const Plan& plan);

  // By an earlier run, whose result is still there.
  [[nodiscard]] bool has_done(const Step& step) const;
  std::optional<StepFailure> run(const Step& step, const Output& output);

 private:
  Builder(Journal journal, os::AppendFile log, BuildPlan build)
      : journal_(std::move(journal)), log_(std::move(log)), build_(std::move(build)) {}

  Result<> run_in_journal(const Step& step, const Output& output, StepFailure& failure);
  Result<> run_program(const Step& step, const Output& output, StepFailure& failure);
  Result<> make_room(const Step& step, const std::string& path);

  Journal journal_;
  os::AppendFile log_;
  BuildPlan build_;
};

// The one wheel that a pattern stands for.
Result<std::string> find_wheel(const std::string& pattern);

}  // namespace gpuready::execute
