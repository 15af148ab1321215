// Facts about NVIDIA's libraries and tools, as they can be installed.
#pragma once

#include <cstdint>
#include <map>

#include "base/text.hpp"
#include "model/kernels.hpp"
#include "model/platform.hpp"

namespace gpuready::facts {

struct Sizes {
  uint64_t download = 0;
  uint64_t installed = 0;
};

struct CudnnLayout {
  int major = 0;
  Strings parts;
  Strings essential;
  bool tries_other_names = false;
  VersionRange needs_zlibwapi;  // on Windows; none if it is empty

  [[nodiscard]] bool wants_zlibwapi(const Version& version) const {
    return version.known() && !needs_zlibwapi.clauses().empty() && needs_zlibwapi.allows(version);
  }
};

// Paths are relative to where it is installed.
struct Package {
  // `nvidia` is an archive or installer of NVIDIA's own. The facts hold the first three alone.
  enum class Origin : uint8_t { pip, conda, nvidia, folder, system };
  enum class Role : uint8_t { toolkit, cudnn, ptxas, tensorrt, nccl };

  Origin origin = Origin::pip;
  Role role = Role::toolkit;
  Platform platform;
  std::string name;
  Version version;
  std::string build;
  Version cuda;                  // that it goes with; the major alone if any of those will do
  std::vector<Version> pythons;  // empty if any will do
  Sizes sizes;
  std::string folder;
  std::map<std::string, Kernels> libraries;  // by soname
  Strings needs;                             // sonames of other packages
  std::string ptxas;
  std::vector<Version> ptxas_targets;
  std::string libdevice;

  std::string file;  // nvidia: its name
  std::string url;   // nvidia: of the file, or of its page where that needs a login
  std::string sha256;
  bool needs_login = false;
  std::string path;  // nvidia: the user's copy. folder and system: where it is installed.
  Strings specs;     // system: as apt or dnf takes them
};

}  // namespace gpuready::facts
