// The alternatives of one plan. Each is planned, as its command would be, before it is kept.
#pragma once

#include <functional>

#include "model/plan.hpp"
#include "plan/planner.hpp"

namespace gpuready::plan {

using Alternatives = std::vector<Alternative>;

class Offers {
 public:
  // Words an offer from the plan that it gives. With "" it is withdrawn.
  using Wording = std::function<std::string(const Plan&)>;

  explicit Offers(const Context& original) : original_(original) {}

  // Each gives whether the offer was kept. Where a pin on a framework among the user's other
  // packages rules it out, it is offered without those.
  bool add(const std::string& summary, const Request& request);
  bool add(const Wording& wording, const Request& request);
  // `machine` is the one that the request's flags describe.
  bool add(const Wording& wording, const Request& request, const Machine& machine);

  // One that is no command of gpuready's.
  void add_untried(Alternative alternative) { kept_.push_back(std::move(alternative)); }

  [[nodiscard]] bool empty() const { return kept_.empty(); }
  Alternatives list() && { return std::move(kept_); }

 private:
  [[nodiscard]] std::optional<Request> as_if_typed(Request request) const;
  bool try_out(const Wording& wording, const Request& request, const Machine& machine,
               std::string_view remark);

  const Context& original_;
  Alternatives kept_;
};

// The same request, changed in one way.
Request in_new_environment(Request request, const std::string& prefix = "");
Request for_any_releases(Request request);
Request without_other_packages(Request request, const facts::Facts& facts);

}  // namespace gpuready::plan
