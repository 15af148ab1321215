// From the candidate that was chosen to the plan that installs it.
#pragma once

#include "model/plan.hpp"
#include "plan/candidate.hpp"

namespace gpuready::plan {

void add_note(Plan& plan, Cause cause, const std::string& subject, std::string summary);

// Each adds the route, the stack and the steps. The plan's GPUs are set.
void describe_install(const Candidate& candidate, const Context& context, Plan& plan);
void describe_build_and_install(const Candidate& candidate, const SourceBuild& source,
                                const Context& context, Plan& plan);

}  // namespace gpuready::plan
