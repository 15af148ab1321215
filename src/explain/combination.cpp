#include <array>

#include "explain/diagnosis.hpp"

namespace gpuready::explain {
namespace {

// Moves out those of `checked` that account for the log's finding.
Findings take_accounts(const Finding& logged, Findings& checked, const Rulebook& book) {
  const std::array<std::function<bool(const Finding&)>, 3> preferences{
      [&](const Finding& it) { return it.cause == logged.cause; },
      [&](const Finding& it) { return book.leads_to(it.cause, logged.cause); },
      [&](const Finding& it) { return logged.undecided && it.severity == Severity::error; }};
  Findings accounts;
  for (const auto& suits : preferences) {
    const auto accounts_for = [&](const Finding& it) { return !it.undecided && suits(it); };
    if (accounts.empty()) {
      std::ranges::copy_if(checked, std::back_inserter(accounts), accounts_for);
      std::erase_if(checked, accounts_for);
    }
  }
  return accounts;
}

}  // namespace

Findings combine(const Findings& logged, Findings checked, const Rulebook& book) {
  std::erase_if(checked, [](const Finding& it) { return it.severity == Severity::note; });
  Findings problems;
  Findings notes;
  for (const Finding& finding : logged) {
    if (finding.severity == Severity::note && finding.cause != Cause::undetermined) {
      notes.push_back(finding);
      continue;
    }
    Findings accounts = take_accounts(finding, checked, book);
    if (accounts.empty()) {
      (finding.severity == Severity::note ? notes : problems).push_back(finding);
      continue;
    }
    Finding& first = accounts.front();
    first.evidence.insert(first.evidence.begin(), finding.evidence.begin(), finding.evidence.end());
    first.severity = std::min(first.severity, finding.severity);
    append(problems, accounts);
  }
  for (Finding& finding : checked) {
    finding.evidence.emplace_back("found by checking the environment, and not in the log");
  }
  append(problems, checked);
  append(problems, notes);
  return problems;
}

}  // namespace gpuready::explain
