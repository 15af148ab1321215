// The version of one of NVIDIA's libraries. It is never loaded.
#pragma once

#include "base/version.hpp"
#include "root/root.hpp"

namespace gpuready::probe {

// From the file's real name or its version resource, else the pip package or header beside it.
Version library_version(const root::Root& root, const std::string& path);

// The major alone.
Version version_in_soname(const std::string& name);

}  // namespace gpuready::probe
