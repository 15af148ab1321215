#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuready::execute {

// What the migrations of stored formats take from data/. The build generates the definition.
std::map<std::string, std::string_view> embedded_files();

}  // namespace gpuready::execute
