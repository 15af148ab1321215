// Whether a source build can go ahead, and whether it made what was asked.
#pragma once

#include "facts/facts.hpp"
#include "model/finding.hpp"
#include "source_build/preflight/survey.hpp"

namespace gpuready::source_build {

Findings judge_survey(const Survey& survey, const BuildPlan& build, const facts::Facts& facts);

Findings judge_built_wheel(const Build& wheel, const BuildPlan& build);

}  // namespace gpuready::source_build
