#include <nlohmann/json.hpp>

#include "base/path.hpp"
#include "cli/commands.hpp"
#include "os/input.hpp"
#include "os/relay.hpp"
#include "os/terminal.hpp"
#include "report/explanation.hpp"
#include "workflow/explanation.hpp"

namespace gpuready::cli {
namespace {

std::string hint_for(const std::string& program) {
  if (contains(program, "=")) {
    return kOnWindows ? ". Set variables before you start gpuready"
                      : ". Set variables before gpuready, or after `env`";
  }
  if (contains(program, " ")) {
    return fmt::format(". For a shell's command line, use {}", kOnWindows ? "cmd /c" : "sh -c");
  }
  return program.ends_with(".py") ? ". Put python before it" : "";
}

// After a success or an interruption, only a fault is worth a word.
std::string text_after(const workflow::Watched& watched, const Arguments& arguments) {
  const auto& [outcome, findings, python] = watched;
  const std::string ending =
      fmt::format("gpuready: {} {}", printable(arguments.user_command.front()), outcome.describe());
  if (outcome.end == os::Outcome::End::not_started) {
    return ending + hint_for(arguments.user_command.front()) + "\n";
  }
  if (!outcome.err.empty()) {
    return fmt::format("gpuready: cannot write the command's output: {}\n", outcome.err);
  }
  const bool failed = !outcome.succeeded() && !os::was_interrupted(outcome);
  if (!failed && !arguments.verbose && !any_with(findings, Severity::error) &&
      !any_with(findings, Severity::warning)) {
    return "";
  }
  return fmt::format("\n{}.\n{}", ending,
                     report::explanation_text(
                         findings, python, detail(arguments),
                         os::errors_take_colour() ? report::Colour::on : report::Colour::off));
}

}  // namespace

Result<Exit> run_explain(const Arguments& arguments, const facts::Facts& facts) {
  if (arguments.log.empty() && os::input_is_terminal()) {
    return fail("explain needs a log: a file, or - to paste one and end it with {}",
                kOnWindows ? "Ctrl-Z and Enter" : "Ctrl-D");
  }
  TRY_ASSIGN(const explain::Rulebook book, explain::load_rulebook(arguments.facts));
  TRY_ASSIGN(const Findings findings,
             workflow::explain_log(arguments.log.empty() ? "-" : arguments.log,
                                   {arguments.options, book, facts}));
  os::print_out(arguments.json ? json_document({{"findings", findings}})
                               : report::explanation_text(findings, arguments.options.python,
                                                          detail(arguments), colour()));
  return exit_for(findings, arguments);
}

Result<Exit> run_run(const Arguments& arguments, const facts::Facts& facts) {
  if (arguments.user_command.empty()) {
    return fail("run needs a command, as in: gpuready run -- python train.py");
  }
  TRY_ASSIGN(const explain::Rulebook book, explain::load_rulebook(arguments.facts));
  TRY_ASSIGN(const workflow::Watched watched,
             workflow::run_and_explain(arguments.user_command, arguments.json,
                                       {arguments.options, book, facts}));
  if (arguments.json) {
    os::print_out(json_document(
        {{"status", os::shell_status(watched.outcome)},
         {"message", arguments.user_command.front() + " " + watched.outcome.describe()},
         {"findings", watched.findings}}));
  } else {
    os::print_err(text_after(watched, arguments));
  }
  os::end_like(watched.outcome);
}

}  // namespace gpuready::cli
