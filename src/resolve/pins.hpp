// What the user's own requirements say of each package, for one system and Python.
#pragma once

#include "project/requirements_file.hpp"

namespace gpuready::resolve {

struct Pin {
  python::Specifiers versions;
  Strings extras;
  Strings places;
  std::optional<project::Line> line;  // that installs it; none if it is only constrained
  bool is_locked = false;             // by a hash

  [[nodiscard]] bool is_direct() const { return line && line->is_direct(); }
  // "requirements.txt, line 3"
  [[nodiscard]] std::string place() const { return join(places, "; "); }
};

using Pins = std::map<std::string, Pin>;

// The place of what was typed.
inline constexpr const char* kCommandLine = "the command line";

// Of the lines whose markers hold. Fails for lines that contradict each other, and for a file with
// hashes that pip would refuse.
Result<Pins> gather_pins(const std::vector<project::Line>& typed,
                         const project::RequirementsFiles& files,
                         const python::MarkerEnvironment& environment);

Result<bool> applies(const project::Line& line, const python::MarkerEnvironment& environment);

}  // namespace gpuready::resolve
