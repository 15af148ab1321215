#include "resolve/pins_in_the_way.hpp"

#include "resolve/conflicts.hpp"

namespace gpuready::resolve {
namespace {

constexpr Cause kPinConflict = Cause::companion_package_mismatch;

void name_pinned_library(const Candidate& candidate, const Request& request, Finding& finding) {
  const facts::Package* package =
      finding.subject == "ptxas" ? candidate.ptxas_package : candidate.provider_of(finding.subject);
  if (const Pin* pin = package == nullptr ? nullptr : request.pin(package->name)) {
    finding.evidence.push_back(
        fmt::format("you asked for {}{} ({})", package->name, pin->versions.str(), pin->place()));
  }
}

}  // namespace

void name_pins_in_the_way(const Outcomes& wheels, const Context& context, Findings& findings) {
  for (Finding& finding : findings) {
    name_pinned_library(best_of(wheels).candidate, context.request, finding);
  }
  if (any_with(findings, kPinConflict)) {
    return;
  }
  for (const Outcome& outcome : wheels) {
    const Findings conflicts = pin_conflicts(outcome.candidate.match, context);
    const auto errors =
        std::ranges::count(outcome.judgement.findings, Severity::error, &Finding::severity);
    if (any_with(conflicts, kPinConflict) && std::cmp_equal(conflicts.size(), errors)) {
      findings.push_back(conflicts.front());
      findings.back().summary.insert(0, "Another build would suit this machine, but ");
      return;
    }
  }
}

}  // namespace gpuready::resolve
