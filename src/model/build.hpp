#pragma once

#include <map>
#include <string>

#include "base/text.hpp"
#include "base/version.hpp"
#include "model/gpu_package.hpp"
#include "model/kernels.hpp"
#include "model/platform.hpp"

namespace gpuready {

// A framework package, whether just measured on disk or read from the facts.
struct Build {
  GpuPackage package;
  std::string distribution;  // the name that pip knows it by
  Version version;
  std::vector<Version> pythons;  // oldest first; empty if not known
  Version glibc;
  Platform platform;
  bool has_cuda = false;
  std::string variant;  // among the builds of one release: "cu126", "cuda13"
  Version cuda;
  Version cudnn;                  // the major alone where the minor is not known
  Version tensorrt;               // likewise; not known for a build without it
  bool tensorrt_assumed = false;  // its files show a TensorRT, but not which
  std::string toolkit_path;       // where its builder kept CUDA, which it still searches
  std::map<std::string, std::string> sonames;  // "cudart" to "libcudart.so.12"
  Strings linked;                              // components that it cannot be imported without
  Kernels kernels;
  std::map<std::string, VersionRange> requirements;   // by normalised package name
  std::map<std::string, VersionRange> cuda_packages;  // NVIDIA's, that it or its CUDA extra names
  Strings cpu_features;                               // that it cannot start without
  bool self_built = false;                            // so no package index has another copy
  std::string wheel_file;  // that a self-built one was installed from, if that is still there

  [[nodiscard]] std::string name() const { return package->title; }

  [[nodiscard]] std::string title() const { return name() + " " + version.str(); }
  // Those that it was configured for.
  [[nodiscard]] std::vector<Target> targets() const {
    return package->runtime.kernel_sets_differ ? kernels.main_targets() : kernels.common_targets();
  }
  [[nodiscard]] std::string toolkit_ptxas() const {
    return toolkit_path + "/bin/" + platform.program("ptxas");
  }
};

// The tools with which a release would be built.
struct SourceBuild {
  Version release;
  Version cuda;          // not known for a CPU build
  std::string compiler;  // gcc or clang
  Version compiler_version;
  Version bazel;
  Version numpy;
  std::vector<Version> capabilities;
  VersionRange bazel_allowed;  // by the user's checkout; empty to go by the facts
};

}  // namespace gpuready
