// A second opinion on the planner. It shares the rules with it, and none of the search.
#pragma once

#include "model/plan.hpp"
#include "resolve/context.hpp"

namespace gpuready {

// Tries every combination of packages, on the wheels and on every source build.
bool any_stack_works(const resolve::Context& context);

// What the rules say of the packages that the plan's own steps name.
Judgement judge_steps(const Plan& plan, const resolve::Context& context);

}  // namespace gpuready
