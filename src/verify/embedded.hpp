#pragma once

#include <map>
#include <string>
#include <string_view>

namespace gpuready::verify {

// The Python and the kernel of this folder, by name. The build generates the definition.
std::map<std::string, std::string_view> embedded_files();

}  // namespace gpuready::verify
