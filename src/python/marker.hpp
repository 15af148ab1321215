// The conditions after a requirement's semicolon (PEP 508).
#pragma once

#include <map>

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready::python {

// A variable that is absent is not known.
using MarkerEnvironment = std::map<std::string, std::string>;

// Those that CPython settles on any system, with no extra. `Platform::markers` has them all.
MarkerEnvironment cpython_markers(const Version& python);

// The empty one always holds.
class Marker {
 public:
  static Result<Marker> parse(std::string_view text);

  // Fails if the answer hangs on a variable that is not known, or on a senseless comparison.
  [[nodiscard]] Result<bool> holds(const MarkerEnvironment& environment) const;
  [[nodiscard]] const std::string& str() const { return text_; }

 private:
  struct Node {
    std::string operation;  // "and", "or", or a comparison
    std::vector<Node> operands;
    std::string variable;
    std::string value;
    bool value_first = false;

    [[nodiscard]] Result<bool> holds(const MarkerEnvironment& environment) const;
    [[nodiscard]] Result<bool> compares(const MarkerEnvironment& environment) const;
  };
  class Parser;

  std::string text_;
  Node root_{.operation = "and"};
};

}  // namespace gpuready::python
