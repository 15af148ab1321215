// The packages in one Python that have a profile.
#pragma once

#include "probe/environment/installation.hpp"
#include "probe/environment/kernel_reading.hpp"
#include "probe/environment/xla_tools.hpp"
#include "probe/probe.hpp"

namespace gpuready::probe {

// A package whose libraries are known. What is slow to read is under way.
struct TracedPackage {
  Environment environment;
  KernelReading kernels;
  Strings binaries;  // that hold its kernels
  XlaToolSearch xla_tools;
};

// One for each package, those with CUDA first. With none installed, one that says so.
std::vector<TracedPackage> trace_packages(const Installation& installation,
                                          const Environment& blank, const Options& options);

// Reads the rest, and waits for all.
Environment complete(const Installation& installation, TracedPackage traced);

}  // namespace gpuready::probe
