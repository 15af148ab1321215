// What a repair's pip command fetches, told without the network.
#pragma once

#include "rules/stack.hpp"

namespace gpuready::workflow {

struct Download {
  uint64_t size = 0;
  Strings unmeasured;  // packages that come on top
};

Download download_for(const Install& install, const rules::Stack& stack);

}  // namespace gpuready::workflow
