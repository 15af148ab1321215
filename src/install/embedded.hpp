#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuready::install {

// This folder's Python files, by name. The build generates the definition.
std::map<std::string, std::string_view> embedded_files();

}  // namespace gpuready::install
