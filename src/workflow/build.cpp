#include "workflow/build.hpp"

#include "base/path.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "probe/wheel.hpp"
#include "probe/workshop.hpp"
#include "rules/preflight.hpp"
#include "workflow/build_failure.hpp"

namespace gpuready::workflow {
namespace {

using Stage = Step::Stage;

// The pre-flight looks once the tools are there, and again at what configure wrote.
Result<Findings> look_before(const Step& step, Stage previous, const Plan& plan,
                             const facts::Facts& facts) {
  if (step.stage == previous || (step.stage != Stage::preflight && step.stage != Stage::compile)) {
    return Findings();
  }
  TRY_ASSIGN(const Site site,
             step.stage == Stage::preflight
                 ? probe::survey_tools(plan.workshop, std::get<action::Run>(step.action).env)
                 : probe::survey_configuration(plan.workshop));
  return rules::judge_site(site, plan.workshop, facts);
}

Result<> inspect_wheel(const Workshop& workshop, const facts::Facts& facts, Built& built) {
  TRY_ASSIGN(const std::string made, execute::find_wheel(workshop.wheel));
  built.wheel = join_path(workshop.wheel_folder, file_name(made));
  TRY_ASSIGN(const facts::Release wheel, probe::read_wheel(built.wheel, facts));
  built.kernels = wheel.build.kernels;
  built.findings = rules::judge_built_wheel(wheel.build, workshop);
  if (!built.findings.empty()) {
    return fail("the wheel is not what was asked for, so it was not installed");
  }
  return {};
}

}  // namespace

Findings judge_before_building(const Plan& plan, const CommandOptions& options,
                               const facts::Facts& facts) {
  BuildOptions building = options.building;
  building.memory = os::available_memory();
  return rules::judge_site(probe::survey_machine(plan.workshop, building), plan.workshop, facts);
}

Result<Built> build_wheel(const Plan& plan, const Explainer& explainer,
                          const BuildWatcher& watcher) {
  TRY_ASSIGN(execute::Builder builder, execute::Builder::open(plan));
  std::vector<Step> steps;
  std::ranges::copy_if(plan.steps, std::back_inserter(steps), [&](const Step& step) {
    return step.stage != Stage::install && !step.is<action::Manual>() && !builder.has_done(step);
  });
  Stage previous = Stage::prepare;
  size_t number = 0;
  for (const Step& step : steps) {
    const auto seen = look_before(step, std::exchange(previous, step.stage), plan, explainer.facts);
    if (!seen) {
      return Built{.problem = seen.error().message};
    }
    if (any_with(*seen, Severity::error)) {
      return Built{.problem = "the pre-flight found a fault", .findings = *seen};
    }
    watcher.begin(step, ++number, steps.size());
    if (const auto failure = builder.run(step, watcher.output)) {
      return Built{.problem = fmt::format("{}, in the step \"{}\"", failure->message, step.why),
                   .interrupted = failure->interrupted,
                   .findings = failure->interrupted
                                   ? Findings()
                                   : explain_failure(step, *failure, plan, explainer)};
    }
  }
  Built built;
  if (const auto result = inspect_wheel(plan.workshop, explainer.facts, built); !result) {
    built.problem = result.error().message;
  }
  return built;
}

CommandOptions options_to_install(CommandOptions options, const Plan& plan,
                                  const std::string& wheel) {
  std::erase_if(options.specs, resolve::names_framework);
  options.specs.insert(options.specs.begin(), wheel);
  options.source = false;
  options.cpu = !plan.workshop.source.cuda.known();
  options.prefix = plan.prefix;
  options.building = {};
  for (const auto& [part, folder] : plan.workshop.unpacked) {
    options.supplied[part] = folder;
  }
  for (std::string& file : options.description.machine_files) {
    file = os::absolute_path(file);
  }
  return options;
}

}  // namespace gpuready::workflow
