// Paths as text. Nothing here looks at the disk.
//
// Windows' paths are kept with forward slashes, as in "C:/Users". They are understood on either
// system, since a saved machine can be judged anywhere.
#pragma once

#include <string>
#include <string_view>

namespace gpuready {

#ifdef _WIN32
inline constexpr bool kOnWindows = true;
#else
inline constexpr bool kOnWindows = false;
#endif

// An absolute `name` replaces `directory`.
std::string join_path(std::string_view directory, std::string_view name);
std::string parent_path(std::string_view path);
std::string file_name(std::string_view path);

// Removes ".", ".." and a trailing slash, without regard to symbolic links.
std::string normal_path(std::string_view path);
// `path` itself if it is on another drive.
std::string relative_path(std::string_view path, std::string_view base);

// These ignore case in Windows' paths.
bool is_inside(std::string_view path, std::string_view directory);
bool same_path(std::string_view a, std::string_view b);

// "ptxas.exe" for "ptxas", if gpuready runs on Windows.
std::string program_name(std::string_view name);

}  // namespace gpuready
