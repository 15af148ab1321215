// What a package's requirements say of NVIDIA's libraries, alike for an installed copy and for
// the facts.
#pragma once

#include "facts/facts.hpp"

namespace gpuready::facts {

// `lines` are the Requires-Dist of its metadata. One that cannot be read is passed over.
void describe_requirements(Build& build, const Strings& lines, const Version& python);

// Moves NVIDIA's packages from the build's requirements to its CUDA packages.
void set_nvidia_apart(Build& build);

// The lowest version that the build's package of this component may have.
Version oldest_allowed(const Build& build, const std::string& component);
Version lower_bound(const VersionRange& range);

// The name of the pip package in which the build expects this component, or "".
std::string package_for(const Build& build, const std::string& component);

// For a build that says what it needs only in its requirements. Its variant names the CUDA major.
void infer_cuda_from_requirements(Build& build, const Facts& facts);

}  // namespace gpuready::facts
