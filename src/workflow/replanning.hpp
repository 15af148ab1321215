// The planner's steps for an existing environment, for the repairs that need a whole plan.
#pragma once

#include "model/plan.hpp"
#include "rules/stack.hpp"
#include "workflow/request.hpp"

namespace gpuready::workflow {

// Each gives nothing unless there is a plan that needs neither root nor the user's hand.
struct Replanner {
  const rules::Stack& stack;
  const CommandOptions& options;

  [[nodiscard]] std::optional<Plan> same_build() const;
  // The nearest that suits the GPUs and the driver.
  [[nodiscard]] std::optional<Plan> another_build() const;
  // Another build of the same release, which has no known fault on the GPUs.
  [[nodiscard]] std::optional<Plan> sound_build() const;
  // With as few changes of release as will do.
  [[nodiscard]] std::optional<Plan> share_with(const std::string& other) const;
};

}  // namespace gpuready::workflow
