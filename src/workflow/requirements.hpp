// The user's requirements, read from the disk, and the Pythons that their markers tell apart.
#pragma once

#include "resolve/request.hpp"

namespace gpuready::workflow {

struct CommandOptions;

struct Requirements {
  resolve::Specs typed;
  project::RequirementsFiles files;

  // Typed, or in any file.
  [[nodiscard]] std::vector<const project::Line*> lines() const;
  [[nodiscard]] bool has_markers() const;
};

Result<Requirements> read_requirements(const CommandOptions& options, const facts::Facts& facts);

// Pythons on which the same lines hold. Markers fork a resolution, as uv calls it.
struct Fork {
  python::MarkerEnvironment environment;
  std::vector<Version> pythons;  // empty for any
  std::vector<Version> patches;  // of those, where a later patch would read otherwise
};

// Those of `at_hand` first, and then the newest first.
std::vector<Fork> forks_of(const Requirements& requirements, const Host& host,
                           const std::vector<Python>& at_hand);

// The files and folders that hold, and that pip would not find.
Result<> refuse_missing_files(const Requirements& requirements, const Fork& fork);

// What a Dockerfile must copy, relative to the working folder. Fails for what it cannot.
Result<Strings> files_for_image(const Requirements& requirements, const Fork& fork,
                                const std::string& wheel);

// Relative to the working folder, if it lies inside it.
std::string path_from_here(const std::string& path);

}  // namespace gpuready::workflow
