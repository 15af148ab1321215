// NVIDIA's packages at the versions that the user pinned, which the facts may not hold.
#pragma once

#include "model/finding.hpp"
#include "resolve/request.hpp"

namespace gpuready::resolve {

struct PinnedLibraries {
  // Each is taken to hold what a measured version next to it does.
  std::vector<facts::Package> packages;
  std::map<const facts::Package*, Finding> doubts;
};

std::shared_ptr<const PinnedLibraries> libraries_for_pins(const Request& request,
                                                          const Machine& machine,
                                                          const facts::Facts& facts);

// Whether a build whose CUDA extra asks for `wanted` may be given this package. A pin of the user's
// may go beyond that range, within its major version, since the extra itself is not installed.
bool is_within(const facts::Package& package, const VersionRange& wanted, const Request& request);

// Also true of a package that is not pinned.
bool obeys_pin(const facts::Package& package, const Request& request);

}  // namespace gpuready::resolve
