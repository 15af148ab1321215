#include "workflow/follow_up.hpp"

#include "execute/journal.hpp"
#include "os/files.hpp"
#include "workflow/request.hpp"

namespace gpuready::workflow {

bool takes_python(const Command& command) {
  return command.python.empty() && has(Strings{"check", "fix", "verify"}, command.name);
}

void offer_environment_here(const Remedy& command, Findings& findings) {
  for (Finding& finding : findings) {
    if (finding.cause == Cause::framework_missing &&
        os::exists(execute::journal_path(CommandOptions().prefix))) {
      finding.fix = {"To use the environment that setup made here:", command};
    }
  }
}

void name_python(const std::string& python, Findings& findings) {
  for (Finding& finding : findings) {
    for (Remedy& remedy : finding.fix) {
      if (auto* command = std::get_if<Command>(&remedy);
          command != nullptr && takes_python(*command)) {
        command->python = python;
      }
    }
  }
}

}  // namespace gpuready::workflow
