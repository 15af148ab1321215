// An exported file is shared and committed, so it takes each password from a variable.
#pragma once

#include "model/plan.hpp"

namespace gpuready::report {

// The group is the variable's name.
inline constexpr const char* kSecretReference = R"(\$\{(GPUREADY_SECRET_\d+)\})";

// With ${GPUREADY_SECRET_1} in place of the first password, and so on.
Plan with_secret_variables(Plan plan);

// The variables that the plan's steps refer to.
Strings secret_variables_in(const Plan& plan);

}  // namespace gpuready::report
