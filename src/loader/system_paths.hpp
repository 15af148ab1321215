// What the system's loader knows before it has looked at any program.
#pragma once

#include <string>
#include <vector>

#include "base/text.hpp"
#include "binary/ld_cache.hpp"
#include "os/inventory.hpp"
#include "root/target.hpp"

namespace gpuready::loader {

struct SystemPaths {
  Strings default_directories;
  Strings subdirectories;  // tried inside each directory, best first; ends with ""
  std::string lib;         // what $LIB stands for
  std::string platform;    // and $PLATFORM
  std::vector<binary::CacheEntry> cache;
  Strings preloads;            // of /etc/ld.so.preload
  os::LoaderSettings windows;  // there, nothing else is set
};

// Asks ld.so where it can be asked (on the host, from glibc 2.33 on), and reads its cache.
SystemPaths read_system_paths(const root::Target& target,
                              const std::string& cache_path = "/etc/ld.so.cache");

}  // namespace gpuready::loader
