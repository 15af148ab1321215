// What the help says of the GPU packages, from their profiles.
#pragma once

#include "facts/facts.hpp"

namespace gpuready::cli {

// The empty one will do for parsing, which must not wait for the facts.
struct PackageHelp {
  Strings names;  // of all
  Strings planned_names;
  Strings planned_titles;
  std::string example_spec;
  std::string built_name;  // of the one that `build` takes by default
  std::string built_titles;
  std::string built_spec;
  Strings examples;  // each a command and its arguments
};

PackageHelp package_help(const facts::Facts& facts);

}  // namespace gpuready::cli
