#pragma once

#include <memory>

#include "base/stream.hpp"

namespace gpuready::os {

// As by `ulimit -v`, which is common on the login nodes of clusters.
bool addresses_are_limited();

// Null if the file system cannot map files, addresses are limited, or too much is mapped already.
std::unique_ptr<Mapping> map_part(int descriptor, uint64_t offset, size_t length);

}  // namespace gpuready::os
