// `build`: a source plan carried out up to its wheel, with a pre-flight before the long part.
#pragma once

#include "execute/builder.hpp"
#include "execute/executor.hpp"
#include "explain/rulebook.hpp"
#include "facts/facts.hpp"

namespace gpuready::source_build {

// What would stop the build on this machine, as far as can be told before anything is installed.
Findings judge_before_building(const Plan& plan, BuildOptions options, const facts::Facts& facts);

struct Built {
  std::string wheel;  // where it is kept; empty if none was made
  Kernels kernels;
  std::string problem;  // empty if the wheel is what was asked for
  bool interrupted = false;
  Findings findings;
};

// From there, Python would import the source and not the wheel.
bool is_working_in_checkout();

struct BuildWatcher {
  execute::Progress begin;
  execute::Output output;
};

// It fails only before the first step.
Result<Built> build_wheel(const Plan& plan, const explain::Rulebook& book,
                          const facts::Facts& facts, const BuildWatcher& watcher);

}  // namespace gpuready::source_build
