#include "base/shell.hpp"

#include <fmt/core.h>

#include <array>

#include "base/regex.hpp"

namespace gpuready {
namespace {

// PowerShell also takes typographic quotes for quotes.
constexpr std::array kSingleQuotes{"'", "‘", "’", "‚", "‛"};

std::string doubled(const std::string& quote) {
  return quote + quote;
}

std::string for_powershell(std::string_view word) {
  std::string text(word);
  if (!matches(word, R"(["$%`]|\\$|\xe2\x80[\x9c-\x9e])")) {
    return '"' + text + '"';
  }
  for (const std::string quote : kSingleQuotes) {
    text = replace_all(text, quote, doubled(quote));
  }
  return "'" + text + "'";
}

}  // namespace

std::string shell_quote(std::string_view word, Shell shell) {
  if (matches(word, shell == Shell::powershell ? R"(^[\w+=./:\\-]+$)" : R"(^[\w+=./:,@%-]+$)")) {
    return std::string(word);
  }
  return shell == Shell::powershell ? for_powershell(word)
                                    : "'" + replace_all(std::string(word), "'", "'\\''") + "'";
}

std::string shell_command(const Strings& argv, Shell shell) {
  Strings quoted;
  for (const auto& word : argv) {
    quoted.push_back(shell_quote(word, shell));
  }
  const bool is_program = !argv.empty() && !argv.front().starts_with('-');
  return (shell == Shell::powershell && is_program && quoted.front() != argv.front() ? "& " : "") +
         join(quoted, " ");
}

std::string set_command(std::string_view name, std::string_view value, Shell shell) {
  return shell == Shell::powershell
             ? fmt::format("$env:{}={}", name, for_powershell(value))
             : fmt::format("export {}={}", name, shell_quote(value, Shell::posix));
}

std::string unset_command(std::string_view name, Shell shell) {
  return std::string(shell == Shell::powershell ? "Remove-Item Env:" : "unset ").append(name);
}

}  // namespace gpuready
