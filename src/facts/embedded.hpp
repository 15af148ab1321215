#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuready::facts {

// The files of data/, by their paths below it. The build generates the definition.
std::map<std::string, std::string_view> embedded_files();

}  // namespace gpuready::facts
