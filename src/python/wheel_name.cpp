#include "python/wheel_name.hpp"

#include "base/regex.hpp"
#include "python/names.hpp"

namespace gpuready::python {

Result<WheelName> WheelName::parse(const std::string& file) {
  const Strings parts =
      match_groups(file, R"(^([\w.]+)-([^-]+)(?:-\d[^-]*)?-([^-]+-[^-]+-[^-]+)\.whl$)")
          .value_or(Strings(3));
  const auto version = PackageVersion::parse(parts[1]);
  const auto tags = parse_tags(parts[2]);
  if (!version || !tags) {
    return fail("{} is not named as a wheel must be: NAME-VERSION-PYTHON-ABI-PLATFORM.whl", file);
  }
  return WheelName{normal_package_name(parts[0]), *version, *tags};
}

}  // namespace gpuready::python
