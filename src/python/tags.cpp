#include "python/tags.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/regex.hpp"

namespace gpuready::python {
namespace {

// A compressed set grows with the cube of its length.
constexpr size_t kMostTags = 1000;

// The names from before PEP 600, with the N of their glibc 2.N.
constexpr std::array<std::pair<std::string_view, int>, 3> kLegacyManylinux{
    {{"manylinux1_", 5}, {"manylinux2010_", 12}, {"manylinux2014_", 17}}};

Version glibc_of(const std::string& platform) {
  for (const auto& [name, minor] : kLegacyManylinux) {
    if (platform.starts_with(name)) {
      return Version(fmt::format("2.{}", minor));
    }
  }
  const auto numbers = match_groups(platform, R"(^manylinux_(\d+)_(\d+)_)");
  return numbers ? Version(join(*numbers, ".")) : Version();
}

// "m" is for pymalloc, and "u" for wide characters, which Windows does not have.
std::string abi_flags(int major, int minor, const Strings& platforms) {
  const bool wide = !platforms.empty() && !platforms.front().starts_with("win");
  const std::pair release(major, minor);
  return std::string(release < std::pair(3, 8) ? "m" : "") +
         (wide && release < std::pair(3, 3) ? "u" : "");
}

}  // namespace

Result<Tags> parse_tags(std::string_view text) {
  const auto parts = match_groups(
      lower(text), R"(^([a-z_]\w*(?:\.[a-z_]\w*)*)-([^-.]+(?:\.[^-.]+)*)-([^-.]+(?:\.[^-.]+)*)$)");
  if (!parts) {
    return fail("'{}' is not a tag such as cp312-cp312-win_amd64", text);
  }
  const Strings abis = split((*parts)[1], '.');
  const Strings platforms = split((*parts)[2], '.');
  Tags tags;
  for (const auto& interpreter : split((*parts)[0], '.')) {
    for (const auto& abi : abis) {
      if (tags.size() + platforms.size() > kMostTags) {
        return fail("it has more than {} tags", kMostTags);
      }
      for (const auto& platform : platforms) {
        tags.push_back({interpreter, abi, platform});
      }
    }
  }
  return tags;
}

Tags declared_tags(std::string_view metadata) {
  Tags tags;
  for (const auto& line : capture_all(metadata, R"((?m)^Tag: *(\S+))")) {
    if (tags.size() < kMostTags) {
      append(tags, parse_tags(line).value_or(Tags()));
    }
  }
  return tags;
}

Version sole_python(const Tags& tags) {
  const auto is_for_others = [&](const Tag& it) {
    return it.interpreter != tags.front().interpreter || it.abi.starts_with("abi3");
  };
  if (tags.empty() || std::ranges::any_of(tags, is_for_others)) {
    return {};
  }
  const auto numbers = match_groups(tags.front().interpreter, R"(^cp(\d)(\d+)$)");
  return numbers ? Version(join(*numbers, ".")) : Version();
}

Version oldest_glibc(const Tags& tags) {
  Version oldest;
  for (const Tag& tag : tags) {
    const Version glibc = glibc_of(tag.platform);
    if (glibc.known() && (!oldest.known() || glibc < oldest)) {
      oldest = glibc;
    }
  }
  return oldest;
}

Strings linux_platforms(const std::string& machine, const Version& glibc) {
  constexpr int kNewestMinor = 999;  // a saved machine may claim any
  const int oldest = machine == "x86_64" ? 5 : 17;
  Strings platforms{"linux_" + machine};
  for (int minor = glibc.major() == 2 ? std::min(glibc.minor(), kNewestMinor) : 0; minor >= oldest;
       --minor) {
    platforms.push_back(fmt::format("manylinux_2_{}_{}", minor, machine));
    for (const auto& [name, its_minor] : kLegacyManylinux) {
      if (its_minor == minor) {
        platforms.push_back(std::string(name) + machine);
      }
    }
  }
  return platforms;
}

Tags supported_tags(const Version& python, const Strings& platforms) {
  const int major = python.major();
  const int minor = python.minor();
  const std::string own = fmt::format("cp{}{}", major, minor);
  Strings generic{fmt::format("py{}{}", major, minor), fmt::format("py{}", major)};
  for (int older = minor - 1; older >= 0; --older) {
    generic.push_back(fmt::format("py{}{}", major, older));
  }

  Tags tags;
  const auto add = [&](const Strings& interpreters, const std::string& abi, const Strings& where) {
    for (const auto& interpreter : interpreters) {
      for (const auto& platform : where) {
        tags.push_back({interpreter, abi, platform});
      }
    }
  };
  const bool has_stable_abi = major == 3 && minor >= 2;
  add({own}, own + abi_flags(major, minor, platforms), platforms);
  add(has_stable_abi ? Strings{own} : Strings(), "abi3", platforms);
  add({own}, "none", platforms);
  for (int older = minor - 1; has_stable_abi && older >= 2; --older) {
    add({fmt::format("cp3{}", older)}, "abi3", platforms);
  }
  add(generic, "none", platforms);
  add({own}, "none", {"any"});
  add(generic, "none", {"any"});
  return tags;
}

}  // namespace gpuready::python
