// The commands and options as data, from which the help, man page and completions are written.
#pragma once

#include "base/text.hpp"

namespace gpuready::cli {

struct OptionUsage {
  Strings names;      // "-r", "--requirement"; for an operand, "FILE"
  std::string value;  // "DIR"; empty for a flag
  std::string help;   // on one line
  Strings choices;
  std::string group;  // its heading in the help
  bool repeats = false;
  bool required = false;

  [[nodiscard]] bool is_operand() const { return !names.front().starts_with('-'); }
  [[nodiscard]] bool takes_path() const { return has(Strings{"FILE", "DIR", "PATH"}, value); }
};

struct Usage {
  std::string name;
  std::string summary;
  Strings examples;
  std::vector<OptionUsage> options;
  std::vector<Usage> commands;
};

// `command` is empty for the page of the program itself.
std::string help_page(const Usage& program, std::string_view command);
std::string man_page(const Usage& program, std::string_view version);
// For bash, zsh or fish.
std::string completion_script(const Usage& program, std::string_view shell);

}  // namespace gpuready::cli
