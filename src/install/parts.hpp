// The stack as a plan shows it: each part, its version, and where it comes from.
#pragma once

#include "install/steps.hpp"

namespace gpuready::install {

std::vector<Part> library_parts(const Candidate& candidate);
std::vector<Part> parts_of(const Choice& choice, const InstallSet& install_set,
                           const Request& request);

}  // namespace gpuready::install
