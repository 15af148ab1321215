// From what was sighted in a log to its causes, the root first.
#pragma once

#include "explain/reading.hpp"
#include "facts/facts.hpp"

namespace gpuready::explain {

struct Diagnosis {
  Findings findings;
  bool shows_gpu_in_use = false;
  GpuPackages ruled_out;  // that the log cannot be about
};

// `given` is what the user said, and counts where the log is silent.
Diagnosis diagnose(const Reading& reading, const Values& given, const Rulebook& book,
                   const facts::Facts& facts);

// Lets what `check` found in the environment confirm, sharpen or decide what the log shows.
Findings combine(const Findings& logged, Findings checked, const Rulebook& book);

}  // namespace gpuready::explain
