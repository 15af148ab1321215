// Facts about building a package from source.
#pragma once

#include <cstdint>
#include <map>

#include "model/build.hpp"

namespace gpuready::facts {

// The versions that a source build of some releases takes.
struct Recipe {
  VersionRange releases;
  std::vector<Version> cuda;  // the tested one first
  std::string compiler;       // gcc or clang
  Version compiler_version;
  Version bazel;
  VersionRange bazel_allowed;
  Version numpy;
  Version tensorrt;
  Version oldest_gpu;
  VersionRange glibc;  // whose headers it compiles against
};

struct Edit {
  std::string file;
  std::string text;
  std::string replacement;
  std::string why;
};

// How to build. Rows add to the lists, and a later one replaces a single value.
struct Method {
  std::map<std::string, std::string> answers;  // to configure
  Strings repeated;                            // answers that Bazel is given again, last
  Strings unset;
  Strings flags;
  Strings conda;
  Strings pip;
  Strings pip_apart;  // without their own requirements
  Strings system_files;
  std::vector<Edit> edits;
  std::string target;
  std::string packager;  // the program that the target makes, or else:
  std::string wheels;    // the folder that it fills
  bool hermetic = false;
  bool uses_nvcc = false;  // although the compiler is clang
  Version clang;           // that replaces the recipe's
  Strings reasons;
  Strings doubts;
};

// An era's method, or a change to it, for the builds that meet all of its conditions.
struct Adjustment {
  VersionRange releases;
  VersionRange cuda;
  VersionRange gpu;
  VersionRange bazel;
  Strings when;
  Method method;
};

// The words of `when`. Each may be negated with a leading "!".
inline const Strings& build_traits() {
  static const Strings traits{"gpu",          "tensorrt",       "nccl",       "clang",
                              "own-compiler", "conda-compiler", "no-xla",     "mkl",
                              "monolithic",   "memory",         "disk-cache", "http-cache",
                              "grpc-cache",   "remote-executor"};
  return traits;
}

struct Download {
  std::string name;  // the package's, bazel or cuda
  Version version;
  std::string url;
  std::string sha256;  // empty if none is known
};

// Someone else's build of the package.
struct OtherBuild {
  std::string origin;
  VersionRange releases;
  Version cuda;
  Kernels kernels;
  std::string spec;
};

struct Building {
  std::vector<Recipe> recipes;
  std::vector<Adjustment> adjustments;
  std::vector<Version> hermetic_cuda;  // as Bazel spells them
  std::vector<Download> downloads;
  std::map<std::string, std::string> addresses;       // of any other version, by name
  std::map<std::string, std::vector<Version>> conda;  // gcc, clang and bazel
  std::vector<OtherBuild> other_builds;
  uint64_t memory_per_job = 0;
  uint64_t least_memory = 0;
  uint64_t least_disk = 0;

  // `traits` are those of build_traits() that the build has.
  [[nodiscard]] Method method(const SourceBuild& source, const Strings& traits) const;
  // The file of that version, or of the newest that starts with it.
  [[nodiscard]] Download download(const std::string& name, const Version& version) const;
  [[nodiscard]] std::vector<Version> conda_versions(const std::string& name) const;
};

}  // namespace gpuready::facts
