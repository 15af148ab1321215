// One thing to install, as pip takes it on its command line or in a requirements file.
#pragma once

#include "python/requirement.hpp"
#include "python/wheel_name.hpp"

namespace gpuready::project {

struct Line {
  // A folder or an archive may have no name. A wheel's version is its pin.
  python::Requirement requirement;
  std::string text;   // without its options
  std::string place;  // "requirements.txt, line 3"
  std::string path;   // of a local file or folder; a relative one starts at the working folder
  std::optional<python::WheelName> wheel;
  bool is_constraint = false;  // it limits a package, and does not install it
  bool is_editable = false;
  bool has_hash = false;
  std::string plain;  // the whole line, as pip and uv both read it

  static Result<Line> parse(std::string_view text);

  // It names a file, a folder or an address, so no index is asked.
  [[nodiscard]] bool is_direct() const { return !requirement.url.empty(); }
};

bool is_url(std::string_view text);

// Of a path or a file: address. Empty for any other address.
std::string local_path(const std::string& location);

}  // namespace gpuready::project
