// From the options of a source build, as they were typed, to real paths and read programs.
#pragma once

#include "model/plan.hpp"
#include "workflow/request.hpp"

namespace gpuready::workflow {

bool has_build_options(const BuildOptions& building);

// With a checkout, the release is the checkout's.
Result<> read_build_options(const CommandOptions& options, resolve::Request& request);

// Why a build may not use its folders, or "".
std::string problem_with_build_folders(const Plan& plan);

}  // namespace gpuready::workflow
