#include <nlohmann/json.hpp>

#include "cli/installation.hpp"
#include "os/terminal.hpp"

namespace gpuready::cli {

Result<Exit> run_setup(const Arguments& arguments, const facts::Facts& facts) {
  if (arguments.undo) {
    return run_undo(arguments);
  }
  TRY_ASSIGN(workflow::Prepared prepared, workflow::prepare(arguments.wish, facts));
  Plan& plan = prepared.plan;
  if (plan.route != Plan::Route::none && plan.route != Plan::Route::source &&
      !prepared.folder_problem.empty()) {
    return fail("{}", prepared.folder_problem);
  }
  if (auto finding = workflow::lack_of_space(prepared)) {
    plan.findings.insert(plan.findings.begin(), std::move(*finding));
  }
  show_plan(plan, arguments);
  show_reuse(prepared, arguments);
  const auto stopped = obstacle(plan, arguments);
  const Ending ending = stopped ? *stopped : carry_out(prepared, arguments, facts);
  if (arguments.json) {
    os::print_out(json_document(ending_json(plan, ending)));
  } else {
    print_ending(plan, ending, arguments);
  }
  return ending.exit;
}

}  // namespace gpuready::cli
