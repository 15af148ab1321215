// What a plan for several machines adds to the search.
#pragma once

#include "plan/offers.hpp"

namespace gpuready::plan {

// Each node as it will be once its driver works. `faults` gets what is wrong with them now.
Machine with_nodes_mended(Machine cluster, const facts::Facts& facts, Findings& faults);

// Without the nodes that another one is harder to suit than: the same GPUs, on a driver and a
// system that are no newer. Their names go to that one.
Machine hardest_nodes(const Machine& cluster);

// The same request, without the nodes of `all` on which the outcome fails, if a GPU is left.
void offer_fewer_nodes(const Outcome& outcome, const Context& all, Offers& offers);

}  // namespace gpuready::plan
