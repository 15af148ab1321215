// The frameworks in one Python.
#pragma once

#include "facts/facts.hpp"
#include "loader/system_paths.hpp"
#include "probe/installation.hpp"
#include "probe/kernel_reading.hpp"
#include "probe/probe.hpp"
#include "probe/xla_tools.hpp"

namespace gpuready::probe {

struct Traced {
  Environment environment;  // without kernels or XLA's tools, which are slow to read
  Strings binaries;         // that hold the framework's kernels
  KernelReading kernels;
  XlaToolSearch xla_tools;
};

// One for each framework, those with CUDA first. With none installed, one that says so.
std::vector<Traced> trace_frameworks(const Installation& installation, const Environment& blank,
                                     const Options& options, const loader::SystemPaths& system,
                                     const facts::Facts& facts);

// The files that hold an installed framework's kernels.
Strings framework_binaries(const Environment& environment);

}  // namespace gpuready::probe
