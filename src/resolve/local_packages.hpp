// Packages that exist on one machine alone. Each is taken to hold what the same version holds
// in the facts.
#pragma once

#include "facts/facts.hpp"

namespace gpuready::resolve {

std::vector<facts::Package> installed_toolkits(const Machine& machine, const facts::Facts& facts);

// Those of NVIDIA's repository for this distribution, oldest first.
std::vector<facts::Package> system_packages(const Machine& machine, const facts::Facts& facts);

}  // namespace gpuready::resolve
