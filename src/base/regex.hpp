// RE2, behind a few calls. Patterns are ours; texts may be any bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace gpuready {

// The groups of the first match, or nothing.
std::optional<Strings> match_groups(std::string_view text, const std::string& pattern);

// The first group of the first match, or "".
std::string capture(std::string_view text, const std::string& pattern);

// The first group of every match.
Strings capture_all(std::string_view text, const std::string& pattern);

// For a pattern that comes from a file.
bool is_valid_pattern(const std::string& pattern);

inline bool matches(std::string_view text, const std::string& pattern) {
  return match_groups(text, pattern).has_value();
}

}  // namespace gpuready
