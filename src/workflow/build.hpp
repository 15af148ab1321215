// `build`: a source plan carried out up to its wheel, with a pre-flight before the long part.
#pragma once

#include "execute/builder.hpp"
#include "execute/executor.hpp"
#include "workflow/explanation.hpp"

namespace gpuready::workflow {

// What would stop the build on this machine, as far as can be told before anything is installed.
Findings judge_before_building(const Plan& plan, const CommandOptions& options,
                               const facts::Facts& facts);

struct Built {
  std::string wheel;  // where it is kept; empty if none was made
  Kernels kernels;
  std::string problem;  // empty if the wheel is what was asked for
  bool interrupted = false;
  Findings findings;
};

struct BuildWatcher {
  execute::Progress begin;
  execute::Output output;
};

// It fails only before the first step.
Result<Built> build_wheel(const Plan& plan, const Explainer& explainer,
                          const BuildWatcher& watcher);

// The same wish, for `setup` to install that wheel.
CommandOptions options_to_install(CommandOptions options, const Plan& plan,
                                  const std::string& wheel);

}  // namespace gpuready::workflow
