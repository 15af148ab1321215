// Commands as text, to be pasted.
#pragma once

#include <cstdint>

#include "base/path.hpp"
#include "base/text.hpp"

namespace gpuready {

enum class Shell : uint8_t { posix, powershell };
inline constexpr Shell kThisShell = kOnWindows ? Shell::powershell : Shell::posix;

// Quoted where needed. PowerShell's quoting suits cmd too, unless a
// word holds one of "$%` or the program's own name needs quotes.
std::string shell_quote(std::string_view word, Shell shell = kThisShell);
std::string shell_command(const Strings& argv, Shell shell = kThisShell);

std::string set_command(std::string_view name, std::string_view value, Shell shell);
std::string unset_command(std::string_view name, Shell shell);

}  // namespace gpuready
