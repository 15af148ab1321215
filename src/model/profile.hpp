// What gpuready knows of a GPU package, from data/packages/<name>/profile.toml. The defaults suit a
// package that says nothing.
#pragma once

#include <map>
#include <string>

#include "base/text.hpp"
#include "base/version.hpp"

namespace gpuready {

struct Profile {
  // Where its files lie, and what it loads.
  struct Layout {};

  // What it does on a GPU, for judging and repairing it.
  struct Runtime {};

  // How it is asked for.
  struct Naming {};

  // How it is installed.
  struct Installing {};

  // How its measured releases are read.
  struct Releases {};

  // How it is proved to compute.
  struct Verifying {
    // It gives the driver generated kernels one by one, which eager loading does not reach.
    bool loads_kernels_itself = false;
  };

  std::string name;   // of its folder, and as the user types it
  std::string title;  // as its makers write it
  int order = 0;      // among the packages in one environment, lowest first
  Layout layout;
  Runtime runtime;
  Naming naming;
  Installing installing;
  Releases releases;
  Verifying verifying;
};

}  // namespace gpuready
