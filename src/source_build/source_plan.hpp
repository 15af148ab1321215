// The plan for a source build.
#pragma once

#include "model/plan.hpp"
#include "resolve/candidate.hpp"

namespace gpuready::source_build {

// Adds the route, the stack, and the steps that build the wheel and install it.
void describe_build_and_install(const resolve::Candidate& candidate, const SourceBuild& source,
                                const resolve::Context& context, Plan& plan);

}  // namespace gpuready::source_build
