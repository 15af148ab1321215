// From the candidate that was chosen to the plan that installs it.
#pragma once

#include "install/toolchain.hpp"
#include "model/plan.hpp"

namespace gpuready::install {

void add_note(Plan& plan, Cause cause, const std::string& subject, std::string summary);

// Adds the route, the stack and the steps. The plan's GPUs are set.
void describe_install(const Candidate& candidate, const Context& context, Plan& plan);

}  // namespace gpuready::install
