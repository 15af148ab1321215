#include "resolve/pinned_libraries.hpp"

#include "facts/nvidia_needs.hpp"

namespace gpuready::resolve {
namespace {

using facts::Package;

// Oldest first.
std::vector<const Package*> named_in(const std::vector<Package>& packages,
                                     const std::string& name) {
  std::vector<const Package*> found;
  for (const Package& package : packages) {
    if (package.name == name && package.origin == Package::Origin::pip &&
        !package.platform.is_windows()) {
      found.push_back(&package);
    }
  }
  std::ranges::sort(found, {}, &Package::version);
  return found;
}

auto gpus_served(const Package& package, const Machine& machine) {
  return std::ranges::count_if(machine.gpus, [&](const Gpu& gpu) {
    return std::ranges::all_of(package.libraries, [&](const auto& library) {
      return library.second.empty() ||
             library.second.code_for(gpu.capability, Dispatch::chosen_at_run_time) != Code::none;
    });
  });
}

struct StandIn {
  Package package;
  std::optional<Finding> doubt;
};

// Where its neighbours differ on a GPU, the better one stands in, and the plan says so.
std::optional<StandIn> between(std::vector<const Package*> known, const Version& version,
                               const Pin& pin, const Machine& machine) {
  std::erase_if(known, [&](const Package* it) { return it->version.major() != version.major(); });
  if (known.empty()) {
    return std::nullopt;
  }
  std::ranges::sort(known, {}, &Package::version);
  const auto later = std::ranges::upper_bound(known, version, {}, &Package::version);
  const Package* like = later == known.begin() ? *later : *(later - 1);
  const Package* other = later == known.end() ? like : *later;
  if (gpus_served(*other, machine) > gpus_served(*like, machine)) {
    std::swap(like, other);
  }
  Finding doubt{.cause = Cause::release_not_measured,
                .severity = Severity::note,
                .subject = like->name,
                .summary = fmt::format("{} {} ({}) was not measured, and is taken to be like {}.",
                                       like->name, version, pin.place(), like->version)};
  if (gpus_served(*other, machine) < gpus_served(*like, machine)) {
    doubt.cause = Cause::extrapolated;
    doubt.severity = Severity::warning;
    doubt.undecided = true;
    doubt.summary += fmt::format(
        " It may instead be like {}, which lacks code for a GPU here. `check` judges its real "
        "files once it is installed.",
        other->version);
  }
  StandIn stand_in{*like, doubt};
  stand_in.package.version = version;
  return stand_in;
}

std::optional<StandIn> stand_in_for(const std::string& name, const Request& request,
                                    const Machine& machine, const facts::Facts& facts) {
  const auto obeys = [&](const Package* it) { return obeys_pin(*it, request); };
  std::vector<const Package*> known = named_in(facts.packages, name);
  if (known.empty() || std::ranges::any_of(known, obeys)) {
    return std::nullopt;
  }
  auto of_wheels = named_in(facts.pinned_packages(), name);
  std::ranges::reverse(of_wheels);
  if (const auto found = std::ranges::find_if(of_wheels, obeys); found != of_wheels.end()) {
    return StandIn{**found};
  }
  append(known, of_wheels);
  auto stand_in = between(known, facts::lower_bound(request.other_limits.at(name)),
                          request.pins->at(name), machine);
  if (stand_in && !stand_in->package.ptxas.empty()) {
    if (const facts::Toolkit* toolkit = facts.toolkit(stand_in->package.version.series())) {
      stand_in->package.ptxas_targets = facts.targets_of(*toolkit);
    }
  }
  return stand_in;
}

}  // namespace

std::shared_ptr<const PinnedLibraries> libraries_for_pins(const Request& request,
                                                          const Machine& machine,
                                                          const facts::Facts& facts) {
  auto libraries = std::make_shared<PinnedLibraries>();
  libraries->packages.reserve(request.pins->size());  // the doubts point into it
  for (const auto& [name, pin] : *request.pins) {
    if (auto stand_in = stand_in_for(name, request, machine, facts)) {
      const Package& package = libraries->packages.emplace_back(std::move(stand_in->package));
      if (stand_in->doubt) {
        libraries->doubts[&package] = *stand_in->doubt;
      }
    }
  }
  return libraries;
}

bool obeys_pin(const Package& package, const Request& request) {
  if (package.origin != Package::Origin::pip) {
    return true;
  }
  const auto limit = request.other_limits.find(package.name);
  return limit == request.other_limits.end() || limit->second.allows(package.version);
}

bool is_within(const Package& package, const VersionRange& wanted, const Request& request) {
  if (wanted.allows(package.version)) {
    return true;
  }
  const auto limit = request.other_limits.find(package.name);
  if (limit == request.other_limits.end()) {
    return false;
  }
  VersionRange both = wanted;
  both.narrow(limit->second);
  const Version oldest = facts::lower_bound(wanted);
  return !both.allows_any() && package.version >= oldest &&
         package.version.major() == oldest.major();
}

}  // namespace gpuready::resolve
