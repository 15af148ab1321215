// The names of Python's packages, and the labels of their builds.
#pragma once

#include <string>
#include <string_view>

namespace gpuready {

// "Typing_Extensions" is "typing-extensions".
std::string normal_package_name(std::string_view name);

// "name==2.6.0" for "name==2.6.0+cu126".
std::string without_label(const std::string& requirement);

}  // namespace gpuready
