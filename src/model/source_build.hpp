// A source build: what the user asks of it, and where it happens.
#pragma once

#include <cstdint>
#include <map>

#include "model/machine.hpp"

namespace gpuready {

// What a tree of source says of itself.
struct Checkout {
  std::string path;
  Version version;
  Version bazel;  // that .bazelversion names
  VersionRange bazel_allowed;
  Strings bazel_evidence;
  bool passes_bin2c_path = false;  // to any CUDA's fatbinary
  Version lowest_listed;           // a compute capability that holds whatever is built
};

// An empty path or a zero leaves the choice to gpuready.
struct BuildOptions {
  std::string folder;
  std::string wheel_folder;
  Checkout checkout;
  Component compiler;
  Component bazel;
  std::string march;
  std::string disk_cache;
  std::string remote_cache;
  std::string remote_executor;
  Strings bazel_flags;
  int jobs = 0;
  bool mkl = false;
  bool monolithic = false;
  bool no_xla = false;
  bool clean = false;

  // Of the machine that builds; zero if that is not this one.
  uint64_t memory = 0;
  int processors = 0;
  bool for_this_cpu = true;
};

// What a plan says of its build, beside the steps.
struct BuildPlan {
  SourceBuild source;
  std::string command;  // that carries out the plan
  std::string folder;
  std::string tree;
  std::string compiler;
  std::string toolkit;  // empty for a CPU build, and where Bazel fetches it
  bool installs_toolkit = false;
  Strings bazel_start;  // the program, and its options before the command
  Strings bazel_flags;
  int jobs = 0;
  bool sizes_jobs_later = false;  // on the machine that runs an exported script
  uint64_t memory_per_job = 0;
  Strings system_files;  // that the source names by their absolute paths
  std::string wheel;     // a pattern
  std::string wheel_folder;
  std::map<std::string, std::string> unpacked;  // NVIDIA's parts that the environment keeps
  std::string system;                           // that a container would have
  std::string image;
  bool needs_container = false;

  [[nodiscard]] std::string log() const { return folder + "/build.log"; }
  [[nodiscard]] std::string scratch() const { return folder + "/tmp"; }
  [[nodiscard]] std::string bazel_output() const { return folder + "/bazel"; }
};

// The Debian package of one of `system_files`.
inline std::string package_of(const std::string& file) {
  const std::string name = file.substr(file.rfind('/') + 1);
  return name == "ar" || name == "ld" ? "binutils" : name;
}

}  // namespace gpuready
