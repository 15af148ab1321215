// Findings, of which those that say the same are kept once.
#pragma once

#include <map>
#include <tuple>

#include "model/finding.hpp"

namespace gpuready::rules {

class DistinctFindings {
 public:
  struct Kept {
    Finding& finding;  // valid until the next one is added
    bool is_new;
  };

  Kept add(const Finding& finding) {
    const auto [place, is_new] = places_.try_emplace(
        {finding.gpu, finding.cause, finding.subject, finding.summary, finding.severity},
        findings_.size());
    if (is_new) {
      findings_.push_back(finding);
    }
    return {findings_[place->second], is_new};
  }

  // The most severe first, and otherwise in the order in which they came.
  Findings sorted() && {
    std::ranges::stable_sort(findings_, {}, &Finding::severity);
    return std::move(findings_);
  }

 private:
  using Key = std::tuple<std::optional<size_t>, Cause, std::string, std::string, Severity>;

  Findings findings_;
  std::map<Key, size_t> places_;
};

}  // namespace gpuready::rules
