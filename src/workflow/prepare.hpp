// From the command line to a plan for a real folder.
#pragma once

#include "execute/journal.hpp"
#include "model/plan.hpp"
#include "workflow/request.hpp"

namespace gpuready::workflow {

struct Prepared {
  Plan plan;
  execute::History history;
  std::string folder_problem;  // why `setup` may not use the folder
};

// The Python of the environment in that folder.
std::string interpreter_of(const std::string& prefix);

// Changes nothing.
Result<Prepared> prepare(const Wish& wish, const facts::Facts& facts);

Result<ReleaseTable> tabulate(Wish wish, const facts::Facts& facts);

}  // namespace gpuready::workflow
