#include "workflow/follow_up.hpp"

#include "base/regex.hpp"
#include "base/shell.hpp"
#include "execute/journal.hpp"
#include "os/files.hpp"
#include "workflow/request.hpp"

namespace gpuready::workflow {

void offer_environment_here(const Strings& command, Findings& findings) {
  for (Finding& finding : findings) {
    if (finding.cause == Cause::framework_missing &&
        os::exists(execute::journal_path(CommandOptions().prefix))) {
      finding.fix = {"To use the environment that setup made here:", "$ " + shell_command(command)};
    }
  }
}

void name_python(const std::string& python, Findings& findings) {
  for (Finding& finding : findings) {
    for (auto& line : finding.fix) {
      if (matches(line, R"(^\$ gpuready (check|fix|verify)\b)") && !contains(line, " --python")) {
        line += " --python " + shell_quote(python);
      }
    }
  }
}

}  // namespace gpuready::workflow
