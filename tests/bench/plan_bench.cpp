// Times make_plan, alternatives included, over a grid of machines and requests. It fails if the
// slowest of them passes the limit.

#include <ctime>

#include "facts/described.hpp"
#include "packages/hooks.hpp"
#include "plan/planner.hpp"

namespace gpuready {
namespace {

constexpr double kLimit = 20;  // milliseconds

// Processor time, and the least of three runs, so that other programs do not count.
double time_of(const resolve::Request& request, const Machine& machine, const facts::Facts& facts) {
  double least = 1e9;
  for (int run = 0; run < 3; ++run) {
    const std::clock_t start = std::clock();
    plan::make_plan(request, machine, facts);
    least = std::min(least, 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

Result<std::vector<std::pair<double, std::string>>> measure() {
  TRY_ASSIGN(const facts::Facts facts, facts::load(packages::hooks()));
  std::vector<std::pair<double, std::string>> times;
  for (const facts::Architecture& architecture : facts.architectures) {
    for (const char* system : {"ubuntu24.04", "windows10"}) {
      Machine machine{
          .gpus = {{.name = "card", .capability = architecture.capability, .source = "described"}}};
      TRY_ASSIGN(machine.host, facts::describe_host(facts, system));
      for (const char* driver : {"none", "470", "580"}) {
        machine.driver = driver == std::string("none")
                             ? Driver{.described = true}
                             : facts::describe_driver(facts, Version(driver), machine);
        for (const char* spec :
             {"tensorflow", "tensorflow==1.12", "tensorflow==2.3", "tensorflow==2.20"}) {
          TRY_ASSIGN(const resolve::Specs specs, resolve::parse_specs({spec}, facts));
          TRY_ASSIGN(const resolve::Request request, resolve::request_for(specs, facts));
          times.emplace_back(time_of(request, machine, facts),
                             fmt::format("{}, compute {}, driver {}, {}", spec,
                                         architecture.capability, driver, system));
        }
      }
    }
  }
  std::ranges::sort(times);
  return times;
}

}  // namespace
}  // namespace gpuready

int main() try {
  const auto times = gpuready::measure().value();
  fmt::print("{} plans: median {:.1f} ms, slowest {:.1f} ms ({})\n", times.size(),
             times[times.size() / 2].first, times.back().first, times.back().second);
  return times.back().first < gpuready::kLimit ? 0 : 1;
} catch (...) {
  return 2;
}
