// The public spellings of things. Those of the enumerations are in their order.

#include <array>

#include "model/plan.hpp"

namespace gpuready {
namespace {

template <typename Enum, typename... Names>
std::string_view pick(Enum value, Names... names) {
  return std::array{std::string_view(names)...}.at(static_cast<size_t>(value));
}

}  // namespace

std::string gpu_title(const std::string& name, const Version& capability) {
  return capability.known() && !name.starts_with("compute ")
             ? fmt::format("{} (compute {})", name, capability)
             : name;
}

std::string_view name_of(Cause cause) {
  return kCauseIds.at(static_cast<size_t>(cause));
}

std::optional<Cause> cause_named(std::string_view id) {
  const auto index = std::ranges::distance(kCauseIds.begin(), std::ranges::find(kCauseIds, id));
  return index < std::ssize(kCauseIds) ? std::optional(static_cast<Cause>(index)) : std::nullopt;
}

std::string_view name_of(Severity severity) {
  return pick(severity, "error", "warning", "note");
}

std::string_view name_of(Verdict verdict) {
  return pick(verdict, "ready", "degraded", "broken", "unknown");
}

std::string_view name_of(Step::Stage stage) {
  return pick(stage, "install", "prepare", "preflight", "configure", "compile", "package");
}

std::string_view name_of(Plan::Route route) {
  return pick(route, "prebuilt", "source", "cpu", "none");
}

std::string_view name_of(ReleaseRow::Runs runs) {
  return pick(runs, "native", "jit", "source", "none");
}

}  // namespace gpuready
