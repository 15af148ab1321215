#include <fmt/core.h>

#include "base/shell.hpp"
#include "cli/usage.hpp"

namespace gpuready::cli {
namespace {

std::string single_quoted(const std::string& text) {
  return shell_quote(text, Shell::posix);
}

std::vector<OptionUsage> named_options(const Usage& usage) {
  std::vector<OptionUsage> options = usage.options;
  std::erase_if(options, std::mem_fn(&OptionUsage::is_operand));
  return options;
}

// With no reply, bash completes a file's name.
std::string bash_case(const Usage& usage, const std::string& pattern) {
  Strings names;
  std::string values;
  for (const OptionUsage& option : named_options(usage)) {
    append(names, option.names);
    if (!option.value.empty()) {
      values += fmt::format("        {}) words={} ;;\n", join(option.names, "|"),
                            single_quoted(join(option.choices, " ")));
    }
  }
  Strings commands;
  std::ranges::transform(usage.commands, std::back_inserter(commands), &Usage::name);
  return fmt::format(
      "    {})\n      case $3 in\n{}        *) [[ $2 == -* ]] && words={} || words={} ;;\n"
      "      esac ;;\n",
      pattern, values, single_quoted(join(names, " ")), single_quoted(join(commands, " ")));
}

std::string for_bash(const Usage& program) {
  std::string cases;
  for (const Usage& command : program.commands) {
    cases += bash_case(command, command.name);
  }
  return fmt::format(
      "_gpuready() {{\n  local words command=\n"
      "  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}\n  case $command in\n{}{}  esac\n"
      "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\n"
      "complete -o default -F _gpuready gpuready\n",
      cases, bash_case(program, "*"));
}

std::string zsh_arguments(const Usage& usage) {
  std::string text = "_arguments -S";
  for (const OptionUsage& option : named_options(usage)) {
    std::string value;
    if (!option.choices.empty()) {
      value = fmt::format(":{}:({})", option.value, join(option.choices, " "));
    } else if (!option.value.empty()) {
      value = fmt::format(":{}:{}", option.value, option.takes_path() ? "_files" : " ");
    }
    for (const auto& name : option.names) {
      text += " \\\n      " + single_quoted(fmt::format("*{}[{}]{}", name, option.help, value));
    }
  }
  return text;
}

std::string for_zsh(const Usage& program) {
  Strings commands;
  std::string cases;
  for (const Usage& command : program.commands) {
    commands.push_back(single_quoted(command.name + ":" + command.summary));
    cases +=
        fmt::format("  {})\n    {} '*:file:_files' ;;\n", command.name, zsh_arguments(command));
  }
  return fmt::format(
      "#compdef gpuready\nlocal -a commands=(\n  {}\n)\n"
      "if ((CURRENT == 2)) || [[ $words[2] == -* ]]; then\n"
      "  {} '1: :{{_describe command commands}}'\n  return\nfi\n"
      "shift words\n((CURRENT--))\ncase $words[1] in\n{}esac\n",
      join(commands, "\n  "), zsh_arguments(program), cases);
}

std::string fish_options(const Usage& usage, const std::string& condition) {
  std::string text;
  for (const OptionUsage& option : named_options(usage)) {
    text += "complete -c gpuready -n " + single_quoted(condition);
    for (const auto& name : option.names) {
      text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
    }
    if (!option.value.empty()) {
      text += option.takes_path() ? " -r" : " -x -a " + single_quoted(join(option.choices, " "));
    }
    text += fmt::format(" -d {}\n", single_quoted(option.help));
  }
  return text;
}

std::string for_fish(const Usage& program) {
  std::string text = fish_options(program, "__fish_use_subcommand");
  for (const Usage& command : program.commands) {
    text += fmt::format("complete -c gpuready -n __fish_use_subcommand -f -a {} -d {}\n{}",
                        command.name, single_quoted(command.summary),
                        fish_options(command, "__fish_seen_subcommand_from " + command.name));
  }
  return text;
}

}  // namespace

std::string completion_script(const Usage& program, std::string_view shell) {
  if (shell == "bash") {
    return for_bash(program);
  }
  return shell == "zsh" ? for_zsh(program) : for_fish(program);
}

}  // namespace gpuready::cli
