#include <fmt/core.h>

#include "cli/usage.hpp"

namespace gpuready::cli {
namespace {

constexpr size_t kHelpWidth = 80;
constexpr size_t kHelpColumn = 26;

constexpr const char* kProgramNotes = R"(
With no command, gpuready runs check. gpuready COMMAND --help lists its options.

Exit status: 0 no error; 1 an error, or no plan; 2 bad usage or input;
3 could not tell, or not done for want of consent or a manual step.
)";

std::string help_row(const std::string& name, const std::string& help, size_t column) {
  std::string text;
  std::string line = "  " + name;
  for (const auto& word : words(help)) {
    const bool is_first = text.empty() && line.size() == name.size() + 2;
    if (is_first ? line.size() + 2 > column : line.size() + 1 + word.size() > kHelpWidth) {
      text += line + "\n";
      line.clear();
    }
    line.resize(std::max(column, line.size() + 1), ' ');
    line += word;
  }
  return text + line + "\n";
}

std::string help_options(const Usage& usage) {
  Strings groups{"Arguments", "Options"};
  for (const OptionUsage& option : usage.options) {
    add_once(groups, option.group);
  }
  std::string text;
  for (const auto& group : groups) {
    std::string rows;
    for (const OptionUsage& option : usage.options) {
      if (option.group == group) {
        const std::string name = fmt::format("{} {}", join(option.names, ", "), option.value);
        rows += help_row(std::string(trim(name)), option.help, kHelpColumn);
      }
    }
    text += rows.empty() ? "" : fmt::format("\n{}:\n{}", group, rows);
  }
  return text;
}

std::string command_help(const Usage& command) {
  std::string text =
      fmt::format("{}.\n\nUsage: gpuready {} [OPTIONS]", command.summary, command.name);
  for (const OptionUsage& option : command.options) {
    if (option.is_operand()) {
      const std::string operand = option.names.front() + (option.repeats ? "..." : "");
      text += option.required ? fmt::format(" {}", operand) : fmt::format(" [{}]", operand);
    }
  }
  return fmt::format("{}\n\nFor example:\n  {}\n{}", text, join(command.examples, "\n  "),
                     help_options(command));
}

}  // namespace

std::string help_page(const Usage& program, std::string_view command) {
  const auto found = std::ranges::find(program.commands, command, &Usage::name);
  if (found != program.commands.end()) {
    return command_help(*found);
  }
  constexpr size_t kSummaryColumn = 11;
  std::string text = program.summary + "\n\nUsage: gpuready [COMMAND] [OPTIONS]\n\nCommands:\n";
  for (const Usage& each : program.commands) {
    text += help_row(each.name, each.summary, kSummaryColumn);
  }
  return text + help_options(program) + kProgramNotes;
}

}  // namespace gpuready::cli
