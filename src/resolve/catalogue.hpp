// The packages from which a build may be given each part, the preferred first.
#pragma once

#include "resolve/context.hpp"

namespace gpuready::resolve {

using Packages = std::vector<const facts::Package*>;

// Each is a whole set of CUDA's libraries. There is always one, though it may be empty.
std::vector<Packages> toolkit_choices(const Build& build, const Context& context);

// For any other role.
Packages choices_for(facts::Package::Role role, const Build& build, const Context& context);

// The first of these that the machine has; empty if it has none.
std::string installer_path(const Machine& machine, const Strings& names);
std::string conda_program(const Machine& machine);

}  // namespace gpuready::resolve
