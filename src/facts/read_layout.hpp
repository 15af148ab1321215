#pragma once

#include "facts/row.hpp"
#include "model/profile.hpp"

namespace gpuready::facts {

// An absent key leaves its field as it is.
void read_layout(Row& row, Profile::Layout& layout);

}  // namespace gpuready::facts
