// A requirement (PEP 508), as package metadata and users write it.
#pragma once

#include "python/marker.hpp"
#include "python/names.hpp"
#include "python/specifiers.hpp"

namespace gpuready::python {

struct Requirement {
  std::string name;  // normalised, like the extras
  Strings extras;
  Specifiers versions;
  std::string url;  // after an @
  Marker marker;

  // Its message never repeats an address, which may hold a password.
  static Result<Requirement> parse(std::string_view text);

  // With `extra` asked for. False also where the marker cannot be told.
  [[nodiscard]] bool applies(MarkerEnvironment environment, const std::string& extra = "") const;
};

}  // namespace gpuready::python
