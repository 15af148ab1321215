// The tags that say which Pythons and platforms a wheel is for (PEP 425, and PEP 600 for Linux).
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready::python {

struct Tag {
  std::string interpreter;  // "cp311"
  std::string abi;          // "abi3"
  std::string platform;     // "manylinux_2_28_x86_64"

  [[nodiscard]] std::string str() const { return interpreter + "-" + abi + "-" + platform; }
  friend bool operator==(const Tag&, const Tag&) = default;
};

using Tags = std::vector<Tag>;

// Also a compressed set: "py2.py3-none-any" is two.
Result<Tags> parse_tags(std::string_view text);
// Those in the text of a WHEEL file that are well formed.
Tags declared_tags(std::string_view metadata);

// The one release of CPython that they are for. Not known if others can use them too.
Version sole_python(const Tags& tags);
// The oldest that one of them allows. Not known if none is a manylinux tag.
Version oldest_glibc(const Tags& tags);

// The platform tags that a Linux accepts, best first. `machine` is as uname gives it.
Strings linux_platforms(const std::string& machine, const Version& glibc);
// The tags that the usual build of this CPython accepts on those platforms, best first.
Tags supported_tags(const Version& python, const Strings& platforms);

}  // namespace gpuready::python
