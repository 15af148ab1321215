#pragma once

#include "facts/facts.hpp"
#include "model/machine.hpp"
#include "model/plan.hpp"
#include "resolve/search.hpp"

namespace gpuready::plan {

using resolve::Candidate;
using resolve::Context;
using resolve::Outcome;
using resolve::Outcomes;
using resolve::PackageRequest;
using resolve::ReleaseMatch;
using resolve::Request;

// Pure. A plan with no route has findings that say why, and alternatives.
Plan make_plan(const Request& request, const Machine& machine, const facts::Facts& facts);

// The heart of it, without the findings on what was assumed.
Plan choose_route(const Context& context);

// A row for each minor release that the request allows, newest first.
ReleaseTable make_table(const Request& request, const Machine& machine, const facts::Facts& facts);

}  // namespace gpuready::plan
