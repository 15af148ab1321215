#pragma once

#include "execute/builder.hpp"
#include "explain/rulebook.hpp"
#include "facts/facts.hpp"

namespace gpuready::source_build {

// The causes in a failed step's output, with fixes that name the options of `build`.
Findings explain_failure(const Step& step, const execute::StepFailure& failure, const Plan& plan,
                         const explain::Rulebook& book, const facts::Facts& facts);

}  // namespace gpuready::source_build
