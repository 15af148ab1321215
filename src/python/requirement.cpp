#include "python/requirement.hpp"

#include "base/regex.hpp"

namespace gpuready::python {
namespace {

constexpr const char* kName = R"([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9_])?)";
// Comparing conditions takes the square of their number.
constexpr int kMostConditions = 200;

Result<Strings> extras_in(const std::string& list) {
  Strings extras;
  for (const auto& field : trim(list).empty() ? Strings() : split(list, ',')) {
    if (!matches(trim(field), fmt::format("^{}$", kName))) {
      return fail("'{}' is not the name of an extra", trim(field));
    }
    extras.push_back(normal_package_name(trim(field)));
  }
  return extras;
}

Result<Specifiers> conditions_in(std::string_view text) {
  text = trim(text);
  if (text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
  }
  if (contains(text, "://")) {
    return fail("an address follows its package's name after an @");
  }
  if (std::ranges::count(text, ',') >= kMostConditions) {
    return fail("it has more than {} conditions", kMostConditions);
  }
  if (matches(text, R"((^|,)\s*,)")) {
    return fail("'{}' has a comma too many", text);
  }
  return Specifiers::parse(text);
}

}  // namespace

Result<Requirement> Requirement::parse(std::string_view text) {
  const auto groups = match_groups(
      trim(text),
      fmt::format(
          R"(^({})[ \t]*(?:\[([^\]]*)\])?[ \t]*(?:@[ \t]*(\S+)(?:[ \t]+(;.*))?|([^;@]*)(;.*)?)$)",
          kName));
  if (!groups) {
    return fail("{} is not a package name with an optional version",
                contains(text, "://") ? "it" : fmt::format("'{}'", text));
  }
  const Strings& found = *groups;
  Requirement requirement{.name = normal_package_name(found[0]), .url = found[2]};
  TRY_ASSIGN(requirement.extras, extras_in(found[1]));
  TRY_ASSIGN(requirement.versions, conditions_in(found[4]));
  if (const std::string marker = found[3] + found[5]; !marker.empty()) {
    TRY_ASSIGN(requirement.marker, Marker::parse(marker.substr(1)));
  }
  return requirement;
}

bool Requirement::applies(MarkerEnvironment environment, const std::string& extra) const {
  environment["extra"] = extra;
  return marker.holds(environment).value_or(false);
}

}  // namespace gpuready::python
