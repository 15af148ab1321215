#include <nlohmann/json.hpp>

#include "cli/backups.hpp"
#include "cli/installation.hpp"
#include "os/terminal.hpp"

namespace gpuready::cli {
namespace {

// A plan goes by what is installed, so what a killed run left half done is taken back first.
std::optional<Ending> clear_unfinished(const execute::UndoRecord& record, const std::string& prefix,
                                       const Arguments& arguments) {
  show_undoing(record, arguments);
  if (arguments.dry_run) {
    return Ending{"dry-run", Exit::fine, kEndOfDryRun};
  }
  if (std::string refusal = ask_consent(arguments); !refusal.empty()) {
    return Ending{"declined", Exit::undecided, std::move(refusal)};
  }
  const auto undone = undo_last(prefix);
  if (!is_restored(undone)) {
    return Ending{"failed", Exit::error, account_of(undone)};
  }
  report::Page page = new_page(arguments);
  page.line(account_of(undone));
  page.gap();
  show_page(page, arguments);
  return std::nullopt;
}

Exit end_setup(const Plan& plan, const Ending& ending, const Arguments& arguments) {
  if (arguments.json) {
    os::print_out(json_document(ending_json(plan, ending)));
  } else {
    print_ending(ending, arguments);
  }
  return ending.exit;
}

}  // namespace

Result<Exit> run_setup(const Arguments& arguments, const facts::Facts& facts) {
  if (arguments.undo) {
    return run_undo(arguments);
  }
  TRY_ASSIGN(workflow::Prepared prepared, workflow::prepare(arguments.options, facts));
  Plan& plan = prepared.plan;
  TRY_ASSIGN(const auto unfinished, execute::last_repair_is_unfinished(plan.prefix)
                                        ? execute::last_repair(plan.prefix)
                                        : std::nullopt);
  if (unfinished) {
    if (const auto stopped = clear_unfinished(*unfinished, plan.prefix, arguments)) {
      return end_setup(plan, *stopped, arguments);
    }
    TRY_ASSIGN(prepared, workflow::prepare(arguments.options, facts));
  }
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
  return end_setup(plan, stopped ? *stopped : carry_out(prepared, arguments, facts), arguments);
}

}  // namespace gpuready::cli
