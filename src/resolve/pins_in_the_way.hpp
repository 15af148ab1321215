// For a refusal: the lines of the user's requirements without which there might be a plan.
#pragma once

#include "resolve/search.hpp"

namespace gpuready::resolve {

// `findings` are the reasons why none of `wheels` works.
void name_pins_in_the_way(const Outcomes& wheels, const Context& context, Findings& findings);

}  // namespace gpuready::resolve
