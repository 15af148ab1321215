#include <nlohmann/json.hpp>

#include "base/shell.hpp"
#include "cli/commands.hpp"
#include "os/terminal.hpp"
#include "workflow/setup.hpp"

namespace gpuready::cli {

Result<Exit> run_undo(const Arguments& arguments) {
  TRY_ASSIGN(const std::string prefix, workflow::environment_folder(arguments.wish));
  TRY_ASSIGN(const execute::History history, execute::read_history(prefix));
  if (!history.exists) {
    return fail("gpuready has no journal in {}; name the environment with --prefix or --python",
                prefix);
  }
  const std::vector<Step> steps = execute::undo_steps(history);
  for (const Step& step : steps) {
    os::print_err(fmt::format("sudo {}\n", printable(shell_command(step.argv))));
  }
  const auto end = [&](const char* status, Exit exit, const std::string& message) {
    os::print_out(arguments.json
                      ? json_document({{"status", status}, {"message", message}, {"steps", steps}})
                      : printable(message) + "\n");
    return exit;
  };
  if (steps.empty()) {
    return end("undone", Exit::fine, "No package is held for this environment.");
  }
  if (arguments.dry_run) {
    return end("dry-run", Exit::fine, kEndOfDryRun);
  }
  if (!arguments.wish.allow_root) {
    return end("blocked", Exit::undecided,
               "Nothing was changed. That needs root: add --allow-root.");
  }
  if (const std::string refusal = ask_consent(arguments); !refusal.empty()) {
    return end("declined", Exit::undecided, refusal);
  }
  if (const auto result = execute::undo(prefix); !result) {
    return end("failed", Exit::error, "Stopped: " + result.error().message + ".");
  }
  return end("undone", Exit::fine,
             "The packages are released for upgrades. They and the environment stay installed.");
}

}  // namespace gpuready::cli
