// The kind of system that a build is for, or that a machine is.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/path.hpp"

namespace gpuready {

struct Platform {
  enum class Os : uint8_t { gnu_linux, windows };
  enum class Arch : uint8_t { x86_64, aarch64 };

  Os os = Os::gnu_linux;
  Arch arch = Arch::x86_64;

  friend bool operator==(const Platform&, const Platform&) = default;

  [[nodiscard]] constexpr bool is_windows() const { return os == Os::windows; }
  [[nodiscard]] std::string name() const { return is_windows() ? "Windows" : "Linux"; }
  // "ptxas.exe"
  [[nodiscard]] std::string program(std::string_view stem) const {
    return std::string(stem) + (is_windows() ? ".exe" : "");
  }
  // Where a virtual environment keeps its programs.
  [[nodiscard]] std::string scripts_folder() const { return is_windows() ? "Scripts" : "bin"; }
};

inline constexpr Platform kLinux{};
inline constexpr Platform kWindows{.os = Platform::Os::windows};
// Where gpuready runs. Rules and plans go by the machine and the build, which may be another's.
inline constexpr Platform kThisPlatform = kOnWindows ? kWindows : kLinux;

}  // namespace gpuready
