// The CUDA software, compilers and installers that a machine has.
#pragma once

#include <chrono>
#include <map>

#include "loader/system_paths.hpp"
#include "model/machine.hpp"
#include "root/target.hpp"

namespace gpuready::probe {

using PtxasTargets = std::map<Version, std::vector<Version>>;  // by the version of ptxas

// Its help, which lists the targets, is slow: it is spared if that very version is `known`.
Ptxas ask_ptxas(const std::string& path, std::chrono::milliseconds limit,
                const PtxasTargets& known = {});

// Off the host it cannot be asked: its file gives its version, and only `known` its targets.
Ptxas describe_ptxas(const root::Root& root, const std::string& path,
                     std::chrono::milliseconds limit, const PtxasTargets& known = {});

// Fills in toolkits, libraries and ptxas; on the host, compilers and installers too.
void probe_tools(const root::Target& target, const loader::SystemPaths& system,
                 std::chrono::milliseconds limit, Machine& machine);

}  // namespace gpuready::probe
