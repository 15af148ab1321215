// What follows, by arithmetic and by the facts, from the values in a log.
#pragma once

#include "explain/pattern.hpp"
#include "facts/facts.hpp"

namespace gpuready::explain {

// Adds values, and replaces none.
void deduce(Values& values, const facts::Facts& facts);

const Strings& deduced_names();

// The name of the sign that shows the package in a log.
std::string sign_of(const GpuPackage& package);

}  // namespace gpuready::explain
