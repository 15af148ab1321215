// Which compiler and which Bazel a source build gets, and the system that suits its CUDA.
#pragma once

#include <cstdint>

#include "model/finding.hpp"
#include "resolve/context.hpp"

namespace gpuready::resolve {

struct Tool {
  enum class Origin : uint8_t { user, conda, machine, distribution, maker, container };

  Origin origin = Origin::user;
  std::string name;
  Version version;
  std::string path;  // unless it goes into the build's folder
};

// The release must have a recipe.
Tool choose_compiler(const SourceBuild& source, const Context& context);
Tool choose_bazel(const SourceBuild& source, const Context& context);

// With the recipe's tools, or with those that replace them. `cuda` is not known for a CPU build.
SourceBuild with_build_tools(const Version& cuda, std::vector<Version> capabilities,
                             const ReleaseMatch& match, const Context& context);

// Whether the build would finish. What it makes is judged like any other.
Findings judge_source_build(const GpuPackage& package, const SourceBuild& source,
                            const facts::Facts& facts);

// The newest Ubuntu for which NVIDIA packaged that CUDA.
const facts::System* home_system(const SourceBuild& source, const facts::Facts& facts);
bool is_host_too_new(const SourceBuild& source, const Context& context);

}  // namespace gpuready::resolve
