// Plans for every architecture, driver branch, minor release and system.
// With GPUREADY_STRIDE=N it tries every Nth of them.

#include <gtest/gtest.h>

#include <future>

#include "brute_force.hpp"
#include "facts/described.hpp"
#include "os/system.hpp"
#include "packages/hooks.hpp"
#include "plan/planner.hpp"
#include "rules/judge.hpp"

namespace gpuready {
namespace {

const facts::Facts& known() {
  static const facts::Facts loaded = facts::load(packages::hooks()).value();
  return loaded;
}

Strings systems() {
  Strings names{"linux", "wsl2", "windows10"};
  std::ranges::transform(known().systems, std::back_inserter(names), &facts::System::name);
  return names;
}

std::vector<resolve::Request> requests() {
  Strings specs{"tensorflow"};
  for (const facts::Release& release :
       known().releases_of(known().gpu_package("tensorflow"), kLinux)) {
    add_once(specs, "tensorflow==" + release.build.version.series().str());
  }
  std::vector<resolve::Request> all;
  for (const auto& spec : specs) {
    all.push_back(
        resolve::request_for(resolve::parse_specs({spec}, known()).value(), known()).value());
    all.back().prefix = "/env";
    all.back().wants_alternatives = false;
  }
  return all;
}

Machine with_branch(Machine machine, int branch) {
  machine.driver = branch == 0 ? Driver{.described = true}
                               : facts::describe_driver(known(), Version(branch, 0), machine);
  return machine;
}

// All plans for one architecture.
class Trial {
 public:
  std::map<std::string, int> run(const Version& capability, size_t stride) {
    std::vector<int> branches = known().branches;
    branches.push_back(0);
    const auto all = requests();
    size_t number = 0;
    for (const auto& system : systems()) {
      const Machine host{
          .host = facts::describe_host(known(), system).value(),
          .gpus = {{.name = "card", .capability = capability, .source = "described"}},
          .installers = {{"micromamba", Version("2.0"), "micromamba"}}};
      for (const int branch : branches) {
        const Machine machine = with_branch(host, branch);
        for (const resolve::Request& request : all) {
          if (number++ % stride == 0 && !testing::Test::HasFailure()) {
            SCOPED_TRACE(fmt::format("compute {}, driver {}, {}, {}", capability, branch, system,
                                     request.first().spec));
            try_one(request, machine);
          }
        }
      }
    }
    return routes_;
  }

 private:
  void try_one(const resolve::Request& request, const Machine& machine) {
    const Plan plan = plan::make_plan(request, machine, known());
    ++routes_[std::string(name_of(plan.route))];
    EXPECT_EQ(any_with(plan.findings, Severity::error), plan.route == Plan::Route::none);
    if (plan.route == Plan::Route::none) {
      confirm_none(request, machine);
      return;
    }
    const Judgement judgement = judge_steps(plan, {request, machine, known()});
    EXPECT_TRUE(judgement.verdict == Verdict::ready || judgement.verdict == Verdict::degraded)
        << judgement.findings.at(0).summary;
  }

  // A driver that works is kept. Any other may give way to one that builds on the kernel.
  void confirm_none(const resolve::Request& request, const Machine& machine) {
    if (rules::judge_machine(machine, known()).empty()) {
      EXPECT_FALSE(works(request, machine));
      return;
    }
    const facts::System* system = known().system(machine.host);
    for (const facts::DriverBranch& branch : known().installables) {
      if (system == nullptr ||
          (system->kernel >= branch.oldest_kernel &&
           (!branch.newest_kernel.known() || system->kernel <= branch.newest_kernel))) {
        const Machine other = with_branch(machine, branch.number);
        EXPECT_FALSE(rules::judge_machine(other, known()).empty() && works(request, other))
            << "on driver " << branch.number;
      }
    }
  }

  // The rules see no more of a system than this key holds.
  bool works(const resolve::Request& request, const Machine& machine) {
    const Host& host = machine.host;
    const auto too_new =
        std::ranges::count_if(known().releases_of(known().gpu_package("tensorflow"), kLinux),
                              [&](const facts::Release& release) {
                                return host.glibc.known() && host.glibc < release.build.glibc;
                              });
    const auto [entry, fresh] = answers_.try_emplace(
        fmt::format("{} {} {} {} {}", request.first().spec, machine.driver.version,
                    host.is_windows(), host.wsl, too_new));
    if (fresh) {
      entry->second = any_stack_works({request, machine, known()});
    }
    return entry->second;
  }

  std::map<std::string, bool> answers_;
  std::map<std::string, int> routes_;
};

TEST(Search, EveryPlanBreaksNoRuleAndEveryRefusalIsRight) {
  const auto stride = static_cast<size_t>(
      std::max(1, parse_int(os::value_of(os::environment(), "GPUREADY_STRIDE")).value_or(1)));
  std::vector<std::future<std::map<std::string, int>>> trials;
  for (const facts::Architecture& architecture : known().architectures) {
    trials.push_back(std::async(std::launch::async,
                                [&] { return Trial().run(architecture.capability, stride); }));
  }
  std::map<std::string, int> routes;
  for (auto& trial : trials) {
    for (const auto& [route, count] : trial.get()) {
      routes[route] += count;
    }
  }
  for (const char* route : {"prebuilt", "source", "none"}) {
    EXPECT_GT(routes[route], 0);
    fmt::print("{}: {}\n", route, routes[route]);
  }
}

TEST(Search, TheSecondOpinionCanDisagree) {
  Machine machine{.gpus = {facts::describe_gpu(known(), "GTX 1080").value()}};
  machine = with_branch(machine, 580);
  const resolve::Context context(requests().front(), machine, known());
  EXPECT_TRUE(any_stack_works(context));
  Plan plan = plan::make_plan(context.request, machine, known());
  for (Step& step : plan.steps) {
    if (auto* run = std::get_if<action::Run>(&step.action)) {
      std::erase_if(run->argv, [](const auto& word) { return word.starts_with("nvidia-cudnn"); });
    }
  }
  EXPECT_EQ(judge_steps(plan, context).verdict, Verdict::broken);
}

}  // namespace
}  // namespace gpuready
