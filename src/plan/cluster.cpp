#include "plan/cluster.hpp"

#include <set>

#include "model/cluster.hpp"
#include "plan/driver_change.hpp"

namespace gpuready::plan {
namespace {

bool is_as_hard(const Machine& node, const Machine& other) {
  const auto model = [](const Gpu& gpu) { return std::tie(gpu.name, gpu.capability, gpu.source); };
  const auto offered = [&](const std::string& feature) {
    return other.host.cpu_features.empty() || has(other.host.cpu_features, feature);
  };
  return std::ranges::equal(node.gpus, other.gpus, {}, model, model) &&
         node.driver.module_is_open == other.driver.module_is_open &&
         node.driver.nvml.state == other.driver.nvml.state &&
         node.driver.cuda.known() == other.driver.cuda.known() &&
         node.driver.cuda <= other.driver.cuda && node.driver.version <= other.driver.version &&
         node.host.wsl == other.host.wsl && node.host.glibc.known() == other.host.glibc.known() &&
         node.host.glibc <= other.host.glibc &&
         node.host.cpu_features.empty() == other.host.cpu_features.empty() &&
         std::ranges::all_of(node.host.cpu_features, offered);
}

}  // namespace

Machine with_nodes_mended(Machine cluster, const facts::Facts& facts, Findings& faults) {
  std::vector<Machine> nodes = std::move(cluster.nodes);
  for (Machine& node : nodes) {
    const Findings own = node.gpus.empty() ? Findings() : driver_faults(node, facts);
    for (Finding fault : own) {
      fault.severity = Severity::warning;
      fault.summary += " The plan takes that to be mended.";
      fault.machines = node.names;
      fault.gpu.reset();
      faults.push_back(std::move(fault));
    }
    if (!own.empty()) {
      node = mended(node, own, facts);
    }
  }
  stand_for(cluster, std::move(nodes));
  return cluster;
}

Machine hardest_nodes(const Machine& cluster) {
  Machine reduced = cluster;
  std::vector<Machine> nodes = std::exchange(reduced.nodes, {});
  std::ranges::stable_sort(
      nodes, {}, [](const Machine& it) { return std::tie(it.driver.version, it.host.glibc); });
  for (Machine& node : nodes) {
    const auto harder = std::ranges::find_if(
        reduced.nodes, [&](const Machine& it) { return is_as_hard(it, node); });
    if (harder == reduced.nodes.end()) {
      reduced.nodes.push_back(std::move(node));
    } else {
      append(harder->names, node.names);
    }
  }
  return reduced;
}

void offer_fewer_nodes(const Outcome& outcome, const Context& all, Offers& offers) {
  Strings failing;
  bool any_served = false;
  for (const PartVerdict& node : outcome.judgement.machines) {
    const bool served = std::ranges::any_of(node.gpus, &GpuVerdict::is_usable);
    any_served = any_served || served;
    append(failing, served || (node.gpus.empty() && node.verdict != Verdict::broken) ? Strings()
                                                                                     : node.names);
  }
  if (!any_served || failing.empty()) {
    return;
  }
  const std::set<std::string> left_out(failing.begin(), failing.end());
  Machine fewer = all.machine;
  std::vector<Machine> nodes = std::move(fewer.nodes);
  std::erase_if(nodes, [&](const Machine& it) { return left_out.contains(it.names.front()); });
  stand_for(fewer, std::move(nodes));
  Request request = all.request;
  append(request.flags.machine, {"--without", join(failing, ",")});
  offers.add(
      [&](const Plan& plan) {
        return fmt::format("{} run{} on all but {}", plan.title(),
                           plan.frameworks.size() == 1 ? "s" : "", name_list(failing));
      },
      request, fewer);
}

}  // namespace gpuready::plan
