#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "os/files.hpp"
#include "os/terminal.hpp"
#include "probe/environment/interpreter.hpp"
#include "probe/remote/gather.hpp"
#include "rules/judge.hpp"
#include "rules/several.hpp"

namespace gpuready::cli {

namespace {

Result<Exit> probe_others(const Arguments& arguments, const facts::Facts& facts) {
  const std::string& python = arguments.options.python;
  const probe::RemoteOptions options{arguments.options.probing.limit,
                                     os::exists(python) ? os::absolute_path(python) : python};
  TRY_ASSIGN(const Gathering gathering,
             arguments.slurm_partition ? probe::gather_by_slurm(*arguments.slurm_partition, options)
                                       : probe::gather_by_ssh(arguments.ssh_hosts, options));
  const std::vector<Machine> groups = group_alike(gathering.machines);
  Findings findings;
  for (const Machine& group : groups) {
    for (Finding& finding : rules::judge_machine(group, facts)) {
      finding.machines = group.names;
      append(findings, finding.cause == Cause::no_gpu ? Findings() : Findings{finding});
    }
  }
  append(findings, rules::unreachable_nodes({.unreachable = gathering.unreachable}));
  if (arguments.json) {
    Json json{{"findings", findings}};
    json.update(gathering_json(gathering));
    os::print_out(json_document(json));
    // The JSON usually goes to a file.
    os::print_err(report::gathering_text({}, findings, report::Colour::off));
  } else {
    os::print_out(report::gathering_text(groups, findings, colour()));
  }
  return groups.empty() ? Exit::undecided : Exit::fine;
}

}  // namespace

// It describes a machine and does not judge it, so a broken one still exits with 0.
Result<Exit> run_probe(const Arguments& arguments, const facts::Facts& facts) {
  if (arguments.slurm_partition || !arguments.ssh_hosts.empty()) {
    return probe_others(arguments, facts);
  }
  const root::Target target = root::host_target();
  probe::Options options = arguments.options.probing;
  TRY_ASSIGN(options.python, probe::choose_python(target, arguments.options.python));
  const Machine machine = probe::probe_machine(target, options, facts);
  const Findings findings = rules::judge_machine(machine, facts);
  if (arguments.json) {
    Json json = machine;
    json["findings"] = findings;
    os::print_out(json_document(json));
  } else if (arguments.markdown) {
    os::print_out(report::machine_markdown(machine, findings, os::identity()));
  } else {
    Findings shown = findings;
    std::erase_if(shown, [](const Finding& finding) { return finding.cause == Cause::no_gpu; });
    os::print_out(report::machine_text(machine, shown, colour()));
  }
  return Exit::fine;
}

}  // namespace gpuready::cli
