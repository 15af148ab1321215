// The packages on a command line. Their text is parsed here, and nowhere else.
#pragma once

#include "facts/facts.hpp"
#include "project/line.hpp"

namespace gpuready::resolve {

struct Spec {
  std::string text;
  GpuPackage package;     // that it names; none for a package that is installed along
  bool is_wheel = false;  // a file of that package
  project::Line line;
};

using Specs = std::vector<Spec>;

// Refuses what is likely a mistake.
Result<Specs> parse_specs(const Strings& texts, const facts::Facts& facts);
// Any release of it.
Spec spec_for(const GpuPackage& package);

}  // namespace gpuready::resolve
