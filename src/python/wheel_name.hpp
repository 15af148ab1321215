// What the name of a wheel's file says (PEP 427).
#pragma once

#include <string>

#include "python/package_version.hpp"
#include "python/tags.hpp"

namespace gpuready::python {

struct WheelName {
  std::string name;  // normalised
  PackageVersion version;
  Tags tags;

  static Result<WheelName> parse(const std::string& file);
};

}  // namespace gpuready::python
