// `explain` and `run`: a log's diagnosis, joined with `check` where an environment is known.
#pragma once

#include "explain/rulebook.hpp"
#include "os/process.hpp"
#include "workflow/request.hpp"

namespace gpuready::workflow {

struct Explainer {
  const CommandOptions& options;
  const explain::Rulebook& book;
  const facts::Facts& facts;
};

// "-" is standard input.
Result<Findings> explain_log(const std::string& path, const Explainer& explainer);

struct Watched {
  os::Outcome outcome;
  Findings findings;
  std::string python;  // that was named, or that ran the command
};

// It fails only before the command starts.
Result<Watched> run_and_explain(const Strings& argv, bool all_to_standard_error,
                                const Explainer& explainer);

}  // namespace gpuready::workflow
