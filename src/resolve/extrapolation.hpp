#pragma once

#include "model/finding.hpp"
#include "resolve/context.hpp"

namespace gpuready::resolve {

// One finding for each GPU, driver or release that is newer than the facts.
Findings extrapolations(const Context& context);

}  // namespace gpuready::resolve
