// The user's own script, run with and without the GPU.
#pragma once

#include "execute/script_space.hpp"
#include "verify/check.hpp"

namespace gpuready::verify {

struct ScriptResult {
  Run run;
  std::optional<Finding> obstacle;  // why the runs prove nothing, where their log cannot tell
  Findings notes;
};

// With the GPUs hidden, and then as they are. If the numbers differ, hidden once more.
Result<ScriptResult> run_script(const std::string& python, const std::string& script,
                                const GpuPackages& packages, execute::ScriptSpace& space,
                                std::chrono::milliseconds limit);

}  // namespace gpuready::verify
