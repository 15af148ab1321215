// The commands and their options. CLI11 is slow to compile, so few files include this.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/arguments.hpp"
#include "cli/package_help.hpp"
#include "cli/usage.hpp"

namespace gpuready::cli {

// Values that need converting, or that no command sees.
struct Extras {
  double timeout = 30;
  bool jupyter = false;
  std::string jupyter_name;
  bool man = false;
  std::string shell;
};

// Parsing with `app` then fills in the last two.
void declare_options(CLI::App& app, const PackageHelp& packages, Arguments& arguments,
                     Extras& extras);

Usage usage_of(CLI::App& app);

}  // namespace gpuready::cli
