// GPUs that work, but that a setting keeps from the framework.

#include "model/visibility.hpp"

#include "base/regex.hpp"
#include "base/shell.hpp"
#include "rules/advice.hpp"
#include "rules/driver_status.hpp"
#include "rules/gpu_access.hpp"

namespace gpuready::rules {
namespace {

void judge_hidden(const Stack& stack, Findings& findings) {
  const Machine& machine = stack.machine;
  const auto setting = stack.environment.variables.find(kVisibleDevices);
  const size_t count = visible_gpus(machine, {}).size();
  if (setting == stack.environment.variables.end() || count == 0) {
    return;
  }
  const size_t shown = visible_gpus(machine, stack.environment.variables).size();
  if (shown == 0) {
    findings.push_back(why_all_are_hidden(machine, setting->second));
    return;
  }
  Finding finding{.cause = Cause::wrong_device_selected,
                  .severity = Severity::note,
                  .subject = setting->first,
                  .evidence = {fmt::format("it is set to \"{}\"", setting->second)}};
  const size_t named = split(setting->second, ',').size();
  if (!machine.driver.mig_cards.empty() && shown < named) {
    finding.summary =
        fmt::format("CUDA_VISIBLE_DEVICES names {} devices, and under MIG CUDA shows {} of them.",
                    named, shown);
  } else if (machine.driver.mig_cards.empty() && shown < count) {
    finding.summary = fmt::format("CUDA_VISIBLE_DEVICES shows {} of the {} GPUs.", shown, count);
    finding.evidence.front() += fmt::format(", and the GPUs are numbered from 0 to {}", count - 1);
  } else {
    return;
  }
  findings.push_back(std::move(finding));
}

void judge_small(const Stack& stack, const std::vector<size_t>& visible, Findings& findings) {
  const auto& gpus = stack.machine.gpus;
  int largest = 0;
  for (const size_t index : visible) {
    largest = std::max(largest, gpus[index].multiprocessors);
  }
  const std::string& variable = stack.runtime().least_multiprocessors_variable;
  int least = std::min(stack.runtime().least_multiprocessors, largest);
  if (const auto setting = stack.environment.variables.find(variable);
      setting != stack.environment.variables.end() &&
      parse_int(setting->second).value_or(-1) >= 0) {
    least = parse_int(setting->second).value_or(least);
  }
  for (const size_t index : visible) {
    const Gpu& gpu = gpus[index];
    if (gpu.multiprocessors > 0 && gpu.multiprocessors < least) {
      findings.push_back(
          {.cause = Cause::gpu_ignored,
           .severity = largest < least ? Severity::error : Severity::warning,
           .subject = variable,
           .summary = fmt::format("{} ignores the {}: it has {} multiprocessors, fewer than {}.",
                                  stack.build.name(), gpu.name, gpu.multiprocessors, least),
           .fix = {SetVariable{variable, std::to_string(gpu.multiprocessors),
                               stack.build.platform}},
           .gpu = index,
           .keeps_gpu_unlisted = true});
    }
  }
}

}  // namespace

void judge_visibility(const Stack& stack, const std::vector<size_t>& visible, Findings& findings) {
  judge_hidden(stack, findings);
  judge_small(stack, visible, findings);
  if (const auto setting = stack.environment.variables.find(stack.runtime().device_variable);
      setting != stack.environment.variables.end() && !setting->second.empty() &&
      !matches(setting->second, stack.runtime().gpu_devices)) {
    findings.push_back({.cause = Cause::wrong_device_selected,
                        .subject = setting->first,
                        .summary = fmt::format("{} has {} choose \"{}\" over the GPU.",
                                               setting->first, stack.build.name(), setting->second),
                        .fix = {SetVariable{setting->first, {}, stack.build.platform}},
                        .keeps_gpu_unlisted = true});
  }
}

void judge_jit_switch(const Stack& stack, size_t index, Findings& findings) {
  const auto& variables = stack.environment.variables;
  for (const char* name : {"CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"}) {
    if (const auto setting = variables.find(name);
        setting != variables.end() && setting->second == "1") {
      findings.push_back(jit_switched_off(stack.machine.host));
      findings.back().subject = name;
      findings.back().evidence = {fmt::format("{} is 1, and some have no machine code for the {}",
                                              name, gpu_title(stack.machine.gpus[index]))};
      findings.back().gpu = index;
      return;
    }
  }
}

}  // namespace gpuready::rules
