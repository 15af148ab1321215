// Probes other machines, several at once. Nothing is left on them, running or on disk.
#pragma once

#include <chrono>

#include "model/cluster.hpp"

namespace gpuready::probe {

struct RemoteOptions {
  std::chrono::milliseconds limit{};  // to reach a node, and for each program that is run there
  std::string python;                 // whose environment to record too
};

// Through the user's own ssh, which is never allowed to ask for a password.
Result<Gathering> gather_by_ssh(const Strings& hosts, const RemoteOptions& options);

// One short job on each node with GPUs. An empty `partition` stands for all.
Result<Gathering> gather_by_slurm(const std::string& partition, const RemoteOptions& options);

}  // namespace gpuready::probe
