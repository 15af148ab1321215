// Where the user's own requirements meet those of a release, or the pins that a plan would add.
#pragma once

#include "model/finding.hpp"
#include "resolve/context.hpp"

namespace gpuready::resolve {

// Each names the file and line at fault. A release with none can be installed under the user's
// pins.
Findings pin_conflicts(const ReleaseMatch& match, const Context& context);

// The release's Pythons on which the user's requirements can hold, oldest first.
std::vector<Version> pythons_under_pins(const ReleaseMatch& match, const Context& context);

// A source build would replace a distribution that the user's requirements hold to one file.
Findings source_build_conflicts(const Request& request);

// Of the distributions that the user named, those that are not the build wanted.
Strings unsuited_distributions(const ReleaseMatch& match, const Context& context);

}  // namespace gpuready::resolve
