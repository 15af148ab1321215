#pragma once

#include "facts/facts.hpp"

namespace gpuready::packages {

// The code of the packages whose profiles cannot say it all, for `facts::load`.
facts::HooksByPackage hooks();

}  // namespace gpuready::packages
