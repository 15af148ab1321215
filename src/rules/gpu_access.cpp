#include "rules/gpu_access.hpp"

#include "base/regex.hpp"
#include "base/shell.hpp"
#include "model/visibility.hpp"
#include "rules/driver_status.hpp"

namespace gpuready::rules {
namespace {

bool is_a_cards_node(const std::string& node) {
  return matches(node, R"(\d$)");
}

// A job or a container is kept from the other cards on purpose.
bool every_card_is_forbidden(const Machine& machine) {
  const auto forbidden =
      std::ranges::count_if(machine.driver.forbidden_device_nodes, is_a_cards_node);
  return forbidden > 0 &&
         forbidden >= std::ranges::count(machine.gpus, "nvidia", &Gpu::kernel_driver);
}

Finding job_has_none(const Host& host) {
  return {.cause = Cause::job_has_no_gpu,
          .summary = fmt::format("This {} job was given no GPU.", host.job),
          .fix = {ask_for_gpu(host)}};
}

bool has_no_instance(const MigCard& card) {
  return card.instances.empty();
}

Finding idle_card(const MigCard& card, const Host& host) {
  const std::string command = "sudo nvidia-smi -i " + shell_quote(card.uuid, Shell::posix);
  Finding finding{
      .cause = Cause::mig_has_no_instance,
      .subject = "MIG",
      .summary =
          fmt::format("The {} is in MIG mode, and shows no instance for CUDA to use.", card.name),
      .fix = as_administrator(host, {"If `nvidia-smi -L` lists no instance, create one with "
                                     "`nvidia-smi mig`, or use the whole card again:",
                                     ShellLine{command + " -mig 0"}})};
  if (!host.container.empty()) {
    finding.fix.emplace_back(
        "If it lists one there, start the container with that instance's UUID as its GPU.");
  }
  return finding;
}

std::string how_it_is_read(const Machine& machine, const std::string& setting) {
  const DeviceChoice choice = read_device_choice(machine, setting);
  if (!choice.repeated.empty()) {
    return fmt::format("it names {} twice, so CUDA refuses the whole list", choice.repeated);
  }
  if (!machine.driver.mig_cards.empty()) {
    return "under MIG it takes an instance's id, which `nvidia-smi -L` lists";
  }
  if (setting.starts_with("MIG-")) {
    return "no such MIG instance is here";
  }
  return setting.starts_with("GPU-") ? "no one GPU here has that UUID; `nvidia-smi -L` lists them"
                                     : fmt::format("the GPUs here are numbered from 0 to {}",
                                                   std::ssize(visible_gpus(machine, {})) - 1);
}

}  // namespace

bool module_runs(const Machine& machine) {
  return machine.driver.module_version.known() ||
         std::ranges::count(machine.gpus, "nvidia", &Gpu::kernel_driver) > 0;
}

std::optional<Finding> container_without_gpu(const Machine& machine) {
  const Driver& driver = machine.driver;
  const bool host_has_driver = module_runs(machine) || machine.host.wsl;
  const bool shut_out = driver.libcuda.state == DriverState::missing ||
                        driver.libcuda.status == kNoDevice ||
                        has(driver.missing_device_nodes, "/dev/nvidiactl");
  if (machine.host.container.empty() || !host_has_driver || !shut_out) {
    return std::nullopt;
  }
  const std::map<std::string, std::string> ways{{"podman", "--device nvidia.com/gpu=all"},
                                                {"apptainer", "--nv"},
                                                {"kubernetes", "a limit of nvidia.com/gpu: 1"}};
  const auto way = ways.find(machine.host.container);
  return Finding{
      .cause = Cause::container_no_gpu,
      .summary =
          fmt::format("This {} container was started without the GPU.", machine.host.container),
      .fix = {fmt::format("Start it again with {}. NVIDIA_DRIVER_CAPABILITIES, if set, must "
                          "include compute and utility.",
                          way == ways.end() ? "--gpus all" : way->second)}};
}

std::string ask_for_gpu(const Host& host) {
  return host.job == "Slurm"
             ? "Start a job that asks for one: add --gres=gpu:1 to srun, salloc or sbatch."
             : "Start a job that asks for one, as your cluster's guide shows.";
}

// A scheduler withholds the cards' nodes, whatever their owners and modes, and no others.
std::optional<Finding> job_without_gpu(const Machine& machine) {
  const Strings& forbidden = machine.driver.forbidden_device_nodes;
  if (machine.host.job.empty() || !every_card_is_forbidden(machine) ||
      !std::ranges::all_of(forbidden, is_a_cards_node)) {
    return std::nullopt;
  }
  Finding finding = job_has_none(machine.host);
  finding.evidence = {"it may not open " + join(forbidden, ", ")};
  return finding;
}

std::optional<Finding> mig_without_instance(const Machine& machine) {
  const auto& cards = machine.driver.mig_cards;
  const DriverLibrary& cuda = machine.driver.libcuda;
  if (cards.empty() || !std::ranges::all_of(cards, has_no_instance) ||
      cuda.state == DriverLibrary::State::missing ||
      !has(std::vector{0, kNotInitialized, kNoDevice}, cuda.status)) {
    return std::nullopt;
  }
  return idle_card(cards.front(), machine.host);
}

void judge_idle_mig_cards(const Machine& machine, Findings& findings) {
  const auto& cards = machine.driver.mig_cards;
  const auto idle = std::ranges::find_if(cards, has_no_instance);
  if (idle != cards.end() && !visible_gpus(machine, {}).empty()) {
    findings.push_back(idle_card(*idle, machine.host));
    findings.back().severity = Severity::note;
  }
}

std::optional<Finding> unusable_device_nodes(const Machine& machine) {
  const Driver& driver = machine.driver;
  if (driver.module_version.known() && !driver.missing_device_nodes.empty()) {
    return Finding{
        .cause = Cause::device_nodes_missing,
        .summary = "The driver is loaded, but these are missing: " +
                   join(driver.missing_device_nodes, ", ") + ".",
        .fix = as_administrator(machine.host, {ShellLine{"sudo nvidia-modprobe -u -c 0"}})};
  }
  if (!every_card_is_forbidden(machine) &&
      std::ranges::all_of(driver.forbidden_device_nodes, is_a_cards_node)) {
    return std::nullopt;
  }
  return Finding{
      .cause = Cause::device_nodes_forbidden,
      .summary = "You may not open " + join(driver.forbidden_device_nodes, ", ") + ".",
      .fix = {"If this shows crw-rw-rw-, a scheduler, a container or a service's settings withhold "
              "them, so ask that for the GPU. Otherwise join the group that owns them, and log in "
              "again:",
              ShellLine{"ls -l /dev/nvidia*"}}};
}

Finding why_all_are_hidden(const Machine& machine, const std::string& setting) {
  const Host& host = machine.host;
  const DeviceChoice choice = read_device_choice(machine, setting);
  Finding finding{.cause = Cause::wrong_device_selected,
                  .summary = "CUDA_VISIBLE_DEVICES hides every GPU.",
                  .fix = {SetVariable{kVisibleDevices, {}, host.platform()}}};
  // In a job, the GPUs that it hides may be other people's.
  if (!host.job.empty() && (setting.empty() || setting == "NoDevFiles")) {
    finding = job_has_none(host);
    finding.fix.emplace_back("If it did ask for one, take out whatever empties that variable.");
  } else if (!choice.repeated.empty()) {
    Strings entries;
    for (const auto& entry : split(setting, ',')) {
      add_once(entries, std::string(trim(entry)));
    }
    if (const std::string once = join(entries, ",");
        !read_device_choice(machine, once).gpus.empty()) {
      finding.fix = {SetVariable{kVisibleDevices, once, host.platform()}};
    }
  } else if (!host.job.empty()) {
    finding.fix = {"The scheduler sets it for a job. Take out whatever changes it after that."};
  }
  finding.subject = kVisibleDevices;
  finding.evidence = {fmt::format("CUDA_VISIBLE_DEVICES is \"{}\", and {}", setting,
                                  how_it_is_read(machine, setting))};
  finding.keeps_gpu_unlisted = true;
  return finding;
}

}  // namespace gpuready::rules
