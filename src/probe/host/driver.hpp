// The driver's libraries, asked in child processes on the host, and the GPUs that they report.
#pragma once

#include <chrono>

#include "loader/system_paths.hpp"
#include "model/machine.hpp"

namespace gpuready::probe {

struct DriverQuery {
  std::string helper;  // a gpuready program
  std::chrono::milliseconds limit;
  Library libcuda;  // as the loader would find them
  Library nvml;
  bool under_wsl = false;
};

// Fills in the libraries' side of `driver`. The GPUs are those that CUDA lists without
// CUDA_VISIBLE_DEVICES, in its order, and then any that only that variable shows.
std::vector<Gpu> query_driver(const DriverQuery& query, const loader::SystemPaths& system,
                              Driver& driver);

// The driver's GPUs, and after them the cards on the bus that it should have but lacks.
std::vector<Gpu> merge_gpus(std::vector<Gpu> from_driver, const std::vector<Gpu>& on_bus,
                            const Host& host);

}  // namespace gpuready::probe
