#include "source_build/run/build.hpp"

#include "base/path.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "probe/environment/package_reader.hpp"
#include "source_build/preflight/rules.hpp"
#include "source_build/preflight/survey.hpp"
#include "source_build/run/failure.hpp"

namespace gpuready::source_build {
namespace {

using Stage = Step::Stage;

// The pre-flight looks once the tools are there, and again at what configure wrote.
Result<Findings> look_before(const Step& step, Stage previous, const Plan& plan,
                             const facts::Facts& facts) {
  if (step.stage == previous || (step.stage != Stage::preflight && step.stage != Stage::compile)) {
    return Findings();
  }
  TRY_ASSIGN(const Survey survey,
             step.stage == Stage::preflight
                 ? survey_tools(plan.build, std::get<action::Run>(step.action).env)
                 : survey_configuration(plan.build));
  return judge_survey(survey, plan.build, facts);
}

Result<> inspect_wheel(const BuildPlan& build, const facts::Facts& facts, Built& built) {
  TRY_ASSIGN(const std::string made, execute::find_wheel(build.wheel));
  built.wheel = join_path(build.wheel_folder, file_name(made));
  TRY_ASSIGN(const facts::Release wheel, probe::read_wheel(built.wheel, facts));
  built.kernels = wheel.build.kernels;
  built.findings = judge_built_wheel(wheel.build, build);
  if (!built.findings.empty()) {
    return fail("the wheel is not what was asked for, so it was not installed");
  }
  return {};
}

}  // namespace

Findings judge_before_building(const Plan& plan, BuildOptions options, const facts::Facts& facts) {
  options.memory = os::available_memory();
  return judge_survey(survey_machine(plan.build, options), plan.build, facts);
}

bool is_working_in_checkout() {
  return os::exists("tensorflow/BUILD");
}

Result<Built> build_wheel(const Plan& plan, const explain::Rulebook& book,
                          const facts::Facts& facts, const BuildWatcher& watcher) {
  TRY_ASSIGN(execute::Builder builder, execute::Builder::open(plan));
  std::vector<Step> steps;
  std::ranges::copy_if(plan.steps, std::back_inserter(steps), [&](const Step& step) {
    return step.stage != Stage::install && !step.is<action::Manual>() && !builder.has_done(step);
  });
  Stage previous = Stage::prepare;
  size_t number = 0;
  for (const Step& step : steps) {
    const auto seen = look_before(step, std::exchange(previous, step.stage), plan, facts);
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
                                   : explain_failure(step, *failure, plan, book, facts)};
    }
  }
  Built built;
  if (const auto result = inspect_wheel(plan.build, facts, built); !result) {
    built.problem = result.error().message;
  }
  return built;
}

}  // namespace gpuready::source_build
