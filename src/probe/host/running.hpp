// What a running command has loaded.
#pragma once

#include <chrono>
#include <string>

#include "model/gpu_package.hpp"

namespace gpuready::probe {

// Watches for the packages whose profiles ask for it.
class PackageLookout {
 public:
  explicit PackageLookout(GpuPackages packages) : watched_(std::move(packages)) {}

  // Looks at the process and its descendants, less often as time passes.
  void look(int process);

  // The interpreter that was seen with such a package loaded, or "". One that a script gave other
  // loader or CUDA settings than ours does not count, since `check` would judge it by ours.
  [[nodiscard]] const std::string& python() const { return python_; }
  [[nodiscard]] const GpuPackage& package() const { return seen_; }

 private:
  using Clock = std::chrono::steady_clock;

  GpuPackages watched_;
  GpuPackage seen_;
  std::string python_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_ = start_;
};

}  // namespace gpuready::probe
