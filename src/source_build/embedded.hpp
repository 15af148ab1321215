#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuready::source_build {

// The programs that the pre-flight compiles, by name. The build generates the definition.
std::map<std::string, std::string_view> embedded_files();

}  // namespace gpuready::source_build
