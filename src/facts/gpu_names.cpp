#include "base/regex.hpp"
#include "facts/described.hpp"

namespace gpuready::facts {
namespace {

// " rtx 3090 ti " for "NVIDIA GeForce RTX3090-Ti": letters and numbers, without what never
// tells chips apart.
std::string key_of(std::string_view name) {
  std::string key = " ";
  for (const auto& token : capture_all(lower(name), R"((\d+ ?gb\b|hbm\d\w*|sxm\d?|[a-z]+|\d+))")) {
    if (!matches(
            token,
            R"(^(nvidia|geforce|tesla|gpu|laptop|with|max|q|design|pcie|sxm\d?|hbm.*|\d+ ?gb)$)")) {
      key += token + " ";
    }
  }
  return key;
}

Gpu described(const GpuModel& model) {
  return {.name = model.name,
          .capability = model.capability,
          .source = "described",
          .pci_id = model.pci_id};
}

Result<Gpu> one_of(const std::vector<const GpuModel*>& models, std::string_view text) {
  // A name may have been reused for a later card, which needs a later driver.
  const auto plainness = [](const GpuModel* model) {
    return std::pair(model->name.size(), model->drivers.first_branch);
  };
  std::map<Version, const GpuModel*> by_capability;
  for (const GpuModel* model : models) {
    const GpuModel*& chosen = by_capability[model->capability];
    if (chosen == nullptr || plainness(model) < plainness(chosen)) {
      chosen = model;
    }
  }
  if (by_capability.size() == 1) {
    const GpuModel& model = *by_capability.begin()->second;
    // Models differ in memory and sockets that the key leaves out, so a name may not be theirs.
    const bool same =
        key_of(model.name) == key_of(text) && !matches(lower(model.name), "gb|sxm|pcie|max-q");
    return same || model.arm_only ? described(model)
                                  : Gpu{.name = std::string(text),
                                        .capability = model.capability,
                                        .source = "described"};
  }
  if (!matches(text, R"(\d|\s)")) {
    return fail("'{}' names many GPUs. A name with spaces needs quotes: --gpu \"RTX 3090\"", text);
  }
  Strings choices;
  for (const auto& [capability, model] : by_capability) {
    choices.push_back(
        fmt::format("--gpu {} ({}, compute {})", model->pci_id, model->name, capability));
  }
  return fail("'{}' names GPUs of different generations. `lspci -nn` shows the id of yours: {}",
              text, join(choices, ", "));
}

Result<Gpu> by_name(const Facts& facts, std::string_view text) {
  const std::string wanted = key_of(text);
  if (matches(wanted, R"(^( cuda)?( \d\d?)+ $)")) {
    return fail(
        "--gpu takes a model, such as \"RTX 3090\" or sm_86, and not a GPU's number. Leave it out "
        "to use this machine's GPUs");
  }
  std::vector<const GpuModel*> exact;
  std::vector<const GpuModel*> partial;
  std::pair<size_t, std::string> nearest{wanted.size() / 3, ""};
  for (const GpuModel& model : facts.gpus) {
    if (has(facts.misnamed_ids, model.pci_id)) {
      continue;
    }
    const std::string key = key_of(model.name);
    if (key == wanted) {
      exact.push_back(&model);
    } else if (wanted.size() > 1 && contains(key, wanted)) {
      partial.push_back(&model);
    } else {
      nearest = std::min(nearest, {edit_distance(key, wanted), model.name});
    }
  }
  if (exact.empty() && partial.empty()) {
    return fail("no GPU is called '{}'.{} A PCI id (10de:2204) or a capability (sm_86) also works.",
                text, nearest.second.empty() ? "" : " Did you mean '" + nearest.second + "'?");
  }
  return one_of(exact.empty() ? partial : exact, text);
}

}  // namespace

const GpuModel* last_model_before(const Facts& facts, std::string_view pci_id) {
  constexpr int kReach = 0x1000;
  if (facts.gpus.empty() || !pci_id.starts_with("10de:")) {
    return nullptr;
  }
  const auto device = [](std::string_view id) { return parse_int(id.substr(5), 16).value_or(0); };
  const GpuModel& last = *std::ranges::max_element(facts.gpus, {}, &GpuModel::pci_id);
  const int beyond = device(pci_id) - device(last.pci_id);
  return beyond > 0 && beyond < kReach ? &last : nullptr;
}

Result<Gpu> describe_gpu(const Facts& facts, std::string_view text) {
  const std::string typed = lower(trim(text));
  if (const auto parts =
          match_groups(typed, R"(^(?:(?:sm|compute)_?(\d\d?)|(\d\d?)\.)(\d)[af]?$)")) {
    const Version capability((*parts)[0] + (*parts)[1] + "." + (*parts)[2]);
    if (contains(typed, ".") && facts.architecture(capability) == nullptr) {
      return fail("no known GPU has compute capability {}. --gpu takes a GPU, not a CUDA version",
                  typed);
    }
    return Gpu{.name = fmt::format("compute {} GPU", capability),
               .capability = capability,
               .source = "described"};
  }
  if (matches(typed, "^[0-9a-f]{4}:[0-9a-f]{4}$")) {
    const GpuModel* model = facts.gpu(typed);
    if (last_model_before(facts, typed) != nullptr) {
      return Gpu{.name = "NVIDIA GPU " + typed, .source = "described", .pci_id = typed};
    }
    if (model == nullptr) {
      return fail("{} is not the PCI id of a known NVIDIA GPU. A capability (sm_86) also works.",
                  typed);
    }
    return described(*model);
  }
  // lspci writes "GA102 [GeForce RTX 3090]".
  const std::string bracketed = capture(text, R"(\[([^\]:]+)\])");
  return by_name(facts, bracketed.empty() ? trim(text) : bracketed);
}

}  // namespace gpuready::facts
