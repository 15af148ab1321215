// Several frameworks in one environment. pip keeps one cuDNN and one NCCL there, so all must take
// the same.
#pragma once

#include "resolve/search.hpp"

namespace gpuready::resolve {

// The newest releases that work together, or else why none do.
Outcomes search_together(const Context& context);

}  // namespace gpuready::resolve
