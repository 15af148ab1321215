#include "verify/package_files.hpp"

#include "facts/embedded.hpp"

namespace gpuready::verify {

std::string path_of(const GpuPackage& package, const char* file) {
  return fmt::format("packages/{}/{}", package->name, file);
}

std::optional<std::string_view> package_file(const GpuPackage& package, const char* file) {
  const auto files = facts::embedded_files();
  const auto found = files.find(path_of(package, file));
  return found == files.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gpuready::verify
