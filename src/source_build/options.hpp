// From the options of a source build, as they were typed, to real paths and read programs.
#pragma once

#include <chrono>

#include "model/plan.hpp"
#include "resolve/request.hpp"

namespace gpuready::source_build {

inline constexpr const char* kDefaultFolder = "tensorflow-build";

bool has_build_options(const BuildOptions& building);

// Completes `request.building`, which is as it was typed. With a checkout, the release is the
// checkout's. `limit` is for each program that is asked its version.
Result<> read_build_options(bool builds_here, std::chrono::milliseconds limit,
                            resolve::Request& request);

// Why a build may not use its folders, or "".
std::string problem_with_build_folders(const Plan& plan);

}  // namespace gpuready::source_build
