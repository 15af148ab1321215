#include <nlohmann/json.hpp>

#include "base/shell.hpp"
#include "cli/backups.hpp"
#include "os/terminal.hpp"
#include "workflow/setup.hpp"

namespace gpuready::cli {
namespace {

struct Undoing {
  const char* status;
  Exit exit;
  std::string message;
};

Undoing release_held_packages(const std::vector<Step>& steps, const std::string& prefix,
                              const Arguments& arguments) {
  for (const Step& step : steps) {
    os::print_err(fmt::format("sudo {}\n", printable(shell_command(step.argv()))));
  }
  if (arguments.dry_run) {
    return {"dry-run", Exit::fine, kEndOfDryRun};
  }
  if (!arguments.options.allow_root) {
    return {"blocked", Exit::undecided, "Nothing was changed. That needs root: add --allow-root."};
  }
  if (std::string refusal = ask_consent(arguments); !refusal.empty()) {
    return {"declined", Exit::undecided, std::move(refusal)};
  }
  if (const auto result = execute::undo(prefix); !result) {
    return {"failed", Exit::error, "Stopped: " + result.error().message + "."};
  }
  return {"undone", Exit::fine,
          "The packages are released for upgrades. They and the environment stay installed."};
}

Undoing take_back_setup(const std::optional<execute::UndoRecord>& last, const std::string& prefix,
                        const Arguments& arguments) {
  if (!last || last->command != "setup") {
    return {"undone", Exit::fine,
            last ? "Nothing was changed. The last change was a repair, which `gpuready fix --undo` "
                   "takes back."
                 : "There is no set-up to take back, and no package is held for this environment."};
  }
  show_undoing(*last, arguments);
  if (arguments.dry_run) {
    return {"dry-run", Exit::fine, kEndOfDryRun};
  }
  if (std::string refusal = ask_consent(arguments); !refusal.empty()) {
    return {"declined", Exit::undecided, std::move(refusal)};
  }
  const auto undone = undo_last(prefix);
  return is_restored(undone) ? Undoing{"undone", Exit::fine, account_of(undone)}
                             : Undoing{"failed", Exit::error, account_of(undone)};
}

}  // namespace

Result<Exit> run_undo(const Arguments& arguments) {
  TRY_ASSIGN(const std::string prefix, workflow::environment_folder(arguments.options));
  TRY_ASSIGN(const execute::History history, execute::read_history(prefix));
  if (!history.exists) {
    return fail("gpuready has no journal in {}; name the environment with --prefix or --python",
                prefix);
  }
  TRY_ASSIGN(const auto last, execute::last_repair(prefix));
  const std::vector<Step> steps = execute::undo_steps(history);
  Undoing end = steps.empty() ? take_back_setup(last, prefix, arguments)
                              : release_held_packages(steps, prefix, arguments);
  if (!steps.empty() && last && last->command == "setup") {
    end.message += " A second --undo takes back what was installed into the environment.";
  }
  report::Page page(colour());
  page.line(end.message);
  os::print_out(
      arguments.json
          ? json_document({{"status", end.status}, {"message", end.message}, {"steps", steps}})
          : page.text());
  return end.exit;
}

}  // namespace gpuready::cli
