#include "probe/remote/gather.hpp"

#include <atomic>
#include <future>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/shell.hpp"
#include "model/json.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace gpuready::probe {
namespace {

constexpr size_t kMostAtOnce = 16;

// A node that lacks this program at the same path is given it on standard input. Others read that
// too, or srun cuts their output short. It is one line, since a login shell may be csh.
constexpr const char* kScript =
    R"(l=$1; p=$2; shift 2; "$p" --version >/dev/null 2>&1 </dev/null && cat >/dev/null || { )"
    R"(d=$(mktemp -d) || exit; trap 'rm -rf "$d"' EXIT; trap 'exit 1' HUP INT PIPE TERM; )"
    R"(p=$d/gpuready; cat >"$p"; chmod +x "$p"; }; )"
    R"(timeout -k 2 "$l" "$p" probe --json "$@" </dev/null)";

struct Visit {
  std::string name;
  os::Command command;
};

int64_t whole_seconds(const RemoteOptions& options) {
  return std::chrono::ceil<std::chrono::seconds>(options.limit).count();
}

// Python, the driver and the tools may each use up the limit.
int64_t seconds_on_node(const RemoteOptions& options) {
  return (3 * whole_seconds(options)) + 2;
}

Strings probe_command(const RemoteOptions& options) {
  Strings argv{"sh",
               "-c",
               kScript,
               "gpuready",
               std::to_string(seconds_on_node(options)),
               os::own_executable(),
               "--timeout",
               std::to_string(whole_seconds(options))};
  append(argv, options.python.empty() ? Strings() : Strings{"--python", options.python});
  return argv;
}

std::string reason_of(const os::Outcome& outcome) {
  constexpr int kTimedOut = 124;
  if (outcome.end != os::Outcome::End::exited || outcome.status == kTimedOut) {
    return outcome.end == os::Outcome::End::signalled ? "it " + outcome.describe()
                                                      : "it gave no answer within the time limit";
  }
  Strings lines = split(trim(outcome.err), '\n');
  std::erase_if(lines, [](const std::string& it) { return matches(it, "task 0: Exited|^\\s*$"); });
  const std::string line =
      lines.empty() ? "it " + outcome.describe() : printable(lines.back()).substr(0, 200);
  return line.substr(0, line.find_last_not_of('.') + 1);
}

Result<Machine> visit(const Visit& node, const RemoteOptions& options) {
  const std::chrono::seconds limit(whole_seconds(options) + seconds_on_node(options) + 3);
  const os::Outcome outcome = os::run_captured(node.command, limit);
  // A login script may print before it, and after.
  const size_t start = outcome.out.find("{\n  \"schema\"");
  const size_t end = outcome.out.rfind("\n}");
  if (!outcome.succeeded() || start == std::string::npos || end == std::string::npos) {
    return fail("{}", outcome.succeeded() ? "it answered with no machine" : reason_of(outcome));
  }
  TRY_ASSIGN(Machine machine, parse_machine(outcome.out.substr(start, end + 2 - start), {}));
  machine.names = {node.name};
  return machine;
}

void visit_all(const std::vector<Visit>& nodes, const RemoteOptions& options,
               Gathering& gathering) {
  std::vector<Result<Machine>> answers(nodes.size());
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(kMostAtOnce, nodes.size())) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (size_t index = next++; index < nodes.size(); index = next++) {
        answers[index] = visit(nodes[index], options);
      }
    }));
  }
  for (auto& worker : workers) {
    worker.get();
  }
  for (size_t index = 0; index < nodes.size(); ++index) {
    if (answers[index]) {
      gathering.machines.push_back(std::move(*answers[index]));
    } else {
      gathering.unreachable[nodes[index].name] = answers[index].error().message;
    }
  }
}

Result<> need(const char* program) {
  if (kOnWindows) {
    return fail("other machines are probed from Linux. On each, run: gpuready probe --json");
  }
  if (os::find_on_path(os::environment(), program).empty()) {
    return fail("{} is not on PATH", program);
  }
  return {};
}

struct SlurmNode {
  std::string name;
  std::string partition;
  std::string state;
  Strings gpus;  // one of each type, as --gres takes them
};

Result<std::vector<SlurmNode>> list_nodes(const std::string& partition,
                                          const RemoteOptions& options) {
  Strings argv{"sinfo", "--noheader", "--Node", "--format=%N|%R|%T|%G"};
  append(argv, partition.empty() ? Strings() : Strings{"--partition=" + partition});
  const os::Outcome outcome = os::run_captured({.argv = argv}, options.limit);
  if (!outcome.succeeded()) {
    return fail("sinfo failed: {}", reason_of(outcome));
  }
  std::vector<SlurmNode> nodes;
  for (const auto& line : split(outcome.out, '\n')) {
    const Strings cells = split(trim(line), '|');
    if (cells.size() != 4 || std::ranges::count(nodes, cells[0], &SlurmNode::name) > 0) {
      continue;
    }
    SlurmNode& node = nodes.emplace_back(SlurmNode{cells[0], cells[1], cells[2]});
    for (const auto& kind : capture_all(cells[3], R"((?:^|,)(gpu(?::[^:,(]+)?):[1-9]\d*)")) {
      add_once(node.gpus, kind + ":1");
    }
  }
  if (nodes.empty()) {
    return fail("sinfo lists no node{}", partition.empty() ? "" : " in the partition " + partition);
  }
  // A site that does not tell Slurm of its GPUs gives them to every job.
  if (std::ranges::any_of(nodes, [](const SlurmNode& it) { return !it.gpus.empty(); })) {
    std::erase_if(nodes, [](const SlurmNode& it) { return it.gpus.empty(); });
  }
  return nodes;
}

os::Command job_on(const SlurmNode& node, const std::string& job, const RemoteOptions& options) {
  // Slurm itself ends a job that outlives us.
  os::Command command{
      .argv = {"srun", "--quiet", "--nodes=1", "--ntasks=1", "--nodelist=" + node.name,
               "--partition=" + node.partition, "--job-name=" + job,
               fmt::format("--immediate={}", whole_seconds(options)),
               fmt::format("--time={}", (seconds_on_node(options) / 60) + 1)},
      .input = os::own_executable()};
  append(command.argv, node.gpus.empty() ? Strings() : Strings{"--gres=" + join(node.gpus, ",")});
  append(command.argv, probe_command(options));
  // From inside a job, srun would keep to that job's nodes.
  for (const auto& [name, value] : os::environment()) {
    if (matches(name, "^(CUDA_VISIBLE_DEVICES|SLURM_(JOB|N|STEP|TASKS|TRES|CPU|MEM|GPUS))")) {
      command.env[name] = std::nullopt;
    }
  }
  return command;
}

}  // namespace

Result<Gathering> gather_by_ssh(const Strings& hosts, const RemoteOptions& options) {
  TRY(need("ssh"));
  std::vector<Visit> nodes;
  for (const auto& host : hosts) {
    if (host.empty() || host.starts_with('-')) {
      return fail("'{}' is not a host's name", host);
    }
    if (std::ranges::count(nodes, host, &Visit::name) == 0) {
      nodes.push_back({host,
                       {.argv = {"ssh", "-T", "-oBatchMode=yes", "-oControlMaster=no",
                                 fmt::format("-oConnectTimeout={}", whole_seconds(options)), "--",
                                 host, shell_command(probe_command(options), Shell::posix)},
                        .input = os::own_executable()}});
    }
  }
  Gathering gathering;
  visit_all(nodes, options, gathering);
  return gathering;
}

Result<Gathering> gather_by_slurm(const std::string& partition, const RemoteOptions& options) {
  TRY(need("sinfo"));
  TRY(need("srun"));
  TRY_ASSIGN(const auto listed, list_nodes(partition, options));
  const std::string job =
      fmt::format("gpuready-{:x}", std::chrono::system_clock::now().time_since_epoch().count());
  Gathering gathering;
  std::vector<Visit> nodes;
  for (const SlurmNode& node : listed) {
    if (matches(node.state, R"(^(idle|mixed|allocated|completing|planned|unknown)[^*]*$)")) {
      nodes.push_back({node.name, job_on(node, job, options)});
    } else {
      gathering.unreachable[node.name] =
          node.state.ends_with('*') ? "it does not answer Slurm" : "Slurm has it as " + node.state;
    }
  }
  visit_all(nodes, options, gathering);
  if (gathering.machines.size() < nodes.size()) {
    os::run_captured({.argv = {"scancel", "--quiet", "--name=" + job}}, options.limit);
  }
  return gathering;
}

}  // namespace gpuready::probe
