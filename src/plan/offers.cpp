#include "plan/offers.hpp"

namespace gpuready::plan {
namespace {

std::vector<resolve::PackageRequest> all_wanted(const Request& request) {
  std::vector<resolve::PackageRequest> all{request.first};
  append(all, request.others);
  return all;
}

void set_wanted(const std::vector<resolve::PackageRequest>& all, Request& request) {
  request.first = all.front();
  request.others = {all.begin() + 1, all.end()};
}

// What its spec says by itself, without the other packages.
Request spec_alone(const resolve::PackageRequest& wanted) {
  return resolve::parse_specs({wanted.spec}).value_or(Request{.first = wanted});
}

// Whether the other packages name it, or a package that brings it.
bool is_named_along(const std::string& framework, const Request& request) {
  const auto& limits = request.other_limits;
  return limits.contains(framework) ||
         (framework == kTorch && (limits.contains("torchvision") || limits.contains("torchaudio")));
}

bool gives_route(const Plan& plan, const Context& context) {
  return plan.route != Plan::Route::none && !any_decided(plan.findings, Severity::error) &&
         (plan.route == Plan::Route::source) == context.request.source;
}

}  // namespace

bool Offers::add(const std::string& summary, const Request& request) {
  return add([&](const Plan& /*plan*/) { return summary; }, request);
}

bool Offers::add(const Wording& wording, const Request& request) {
  return add(wording, request, asked_.machine);
}

bool Offers::add(const Wording& wording, const Request& request, const Machine& machine) {
  if (!asked_.request.wants_alternatives) {
    return false;
  }
  if (try_out(wording, request, machine, "")) {
    return true;
  }
  return std::ranges::any_of(all_wanted(asked_.request),
                             [&](const resolve::PackageRequest& it) {
                               return is_named_along(it.framework, request);
                             }) &&
         try_out(wording, without_other_packages(request), machine,
                 ". This leaves out your other packages: change their pins to add them");
}

// A command's frameworks come from its specs and from its other packages, whose pins still hold.
// Nothing if those bring back a framework that the request leaves out.
std::optional<Request> Offers::as_read_again(Request request) const {
  std::vector<resolve::PackageRequest> all = all_wanted(request);
  bool says_cpu = request.source || has(request.machine_flags, "--cpu");
  for (resolve::PackageRequest& wanted : all) {
    if (!wanted.spec.empty()) {
      const Request alone = spec_alone(wanted);
      wanted = alone.first;
      says_cpu = says_cpu || alone.cpu;
    }
  }
  for (const resolve::PackageRequest& before : all_wanted(asked_.request)) {
    if (before.spec.empty() || !is_named_along(before.framework, request)) {
      continue;
    }
    const auto wanted =
        std::ranges::find(all, before.framework, &resolve::PackageRequest::framework);
    if (wanted == all.end()) {
      return std::nullopt;
    }
    if (const auto limit = request.other_limits.find(before.framework);
        limit != request.other_limits.end()) {
      wanted->versions.narrow(limit->second);
    }
    if (wanted->variant.empty() && spec_alone(before).first.variant.empty()) {
      wanted->variant = before.variant;
    }
  }
  set_wanted(all, request);
  if (request.cpu && !says_cpu) {
    request.machine_flags.emplace_back("--cpu");
  }
  request.wants_alternatives = false;
  return request;
}

bool Offers::try_out(const Wording& wording, const Request& request, const Machine& machine,
                     std::string_view remark) {
  auto again = as_read_again(request);
  if (!again) {
    return false;
  }
  const Context context(std::move(*again), machine, asked_.facts);
  const Plan plan = choose_route(context);
  const std::string summary = gives_route(plan, context) ? wording(plan) : "";
  const std::string command = resolve::command_for(context.request);
  if (!summary.empty() && std::ranges::count(kept_, command, &Alternative::command) == 0) {
    kept_.push_back({fmt::format("{}{}", summary, remark), command});
  }
  return !summary.empty();
}

Request in_new_environment(Request request, const std::string& prefix) {
  if (!request.existing && prefix.empty()) {
    return request;
  }
  request.existing.reset();
  request.installed.clear();
  request.place_flags = {"--prefix", prefix.empty() ? "new-env" : prefix};
  // Those that were only kept stay behind.
  std::vector<resolve::PackageRequest> named = all_wanted(request);
  std::erase_if(named, [](const resolve::PackageRequest& it) { return it.spec.empty(); });
  if (!named.empty()) {
    set_wanted(named, request);
  }
  return request;
}

Request for_any_releases(Request request) {
  request = resolve::for_release(std::move(request));
  for (resolve::PackageRequest& other : request.others) {
    other = {other.framework, other.framework};
  }
  return request;
}

Request without_other_packages(Request request) {
  Strings& arguments = request.other_arguments;
  std::erase_if(arguments, [&](const std::string& it) { return has(request.other_packages, it); });
  for (auto flag = std::ranges::find(arguments, "-r"); flag != arguments.end();
       flag = std::ranges::find(arguments, "-r")) {
    arguments.erase(flag, flag + 2);
  }
  // Constraints that the installer finds by itself stay in force.
  project::RequirementsFiles standing = *request.files;
  std::erase_if(standing, [](const project::RequirementsFile& it) { return !it.path.empty(); });
  const Request bare = resolve::parse_specs({request.framework()}, standing).value_or(Request());
  request.other_packages.clear();
  request.files = bare.files;
  request.pins = bare.pins;
  request.other_limits = bare.other_limits;
  request.libraries.reset();
  request.distributions.clear();
  request.pythons.clear();
  request.why_these_pythons.clear();
  request.cpu = request.cpu && request.cpu_asked_at.empty();
  request.cpu_asked_at.clear();
  return request;
}

Request with_machine_flag(Request request, const std::string& flag, const std::string& value) {
  Strings& flags = request.machine_flags;
  if (const auto found = std::ranges::find(flags, flag); found != flags.end()) {
    *(found + 1) = value;
  } else {
    append(flags, {flag, value});
  }
  return request;
}

}  // namespace gpuready::plan
