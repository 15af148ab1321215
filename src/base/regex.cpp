#include "base/regex.hpp"

#include <re2/re2.h>

#include <map>
#include <mutex>

namespace gpuready {
namespace {

const RE2& compiled(const std::string& pattern) {
  static std::mutex mutex;
  // Never freed, which would only delay the exit.
  static auto& cache = *new std::map<std::string, RE2>;
  const std::scoped_lock lock(mutex);
  return cache.try_emplace(pattern, pattern, RE2::Latin1).first->second;
}

}  // namespace

bool is_valid_pattern(const std::string& pattern) {
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  return RE2(pattern, options).ok();
}

std::optional<Strings> match_groups(std::string_view text, const std::string& pattern) {
  const RE2& regex = compiled(pattern);
  const int count = std::max(regex.NumberOfCapturingGroups(), 0) + 1;
  std::vector<re2::StringPiece> pieces(static_cast<size_t>(count));
  if (!regex.Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, pieces.data(),
                   count)) {
    return std::nullopt;
  }
  Strings groups;
  for (size_t i = 1; i < pieces.size(); ++i) {
    groups.emplace_back(pieces[i].begin(), pieces[i].end());
  }
  return groups;
}

std::string capture(std::string_view text, const std::string& pattern) {
  const auto groups = match_groups(text, pattern);
  return groups && !groups->empty() ? groups->front() : "";
}

Strings capture_all(std::string_view text, const std::string& pattern) {
  Strings found;
  re2::StringPiece rest(text.data(), text.size());
  for (std::string group; RE2::FindAndConsume(&rest, compiled(pattern), &group);) {
    found.push_back(group);
  }
  return found;
}

}  // namespace gpuready
