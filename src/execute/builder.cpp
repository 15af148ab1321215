#include "execute/builder.hpp"

#include <nlohmann/json.hpp>

#include "base/path.hpp"
#include "base/secrets.hpp"
#include "base/shell.hpp"
#include "execute/step.hpp"
#include "os/files.hpp"
#include "os/relay.hpp"

namespace gpuready::execute {
namespace {

Result<os::Command> command_of(const action::Run& run) {
  os::Command command{run.argv, {run.env.begin(), run.env.end()}, run.directory};
  for (auto& argument : command.argv) {
    if (is_wheel_pattern(argument)) {
      TRY_ASSIGN(argument, find_wheel(argument));
    }
  }
  for (const auto& name : run.unset) {
    command.env[name] = std::nullopt;
  }
  return command;
}

}  // namespace

Result<std::string> find_wheel(const std::string& pattern) {
  const Strings wheels = os::find_in_directory(
      parent_path(pattern),
      "^" + replace_all(replace_all(file_name(pattern), ".", "[.]"), "*", ".*") + "$");
  if (wheels.size() != 1) {
    return fail("{} should be one wheel, and is {}", pattern,
                wheels.empty() ? "none" : join(wheels, " and "));
  }
  return wheels.front();
}

Result<Builder> Builder::open(const Plan& plan) {
  const BuildPlan& build = plan.build;
  TRY_ASSIGN(Journal journal, Journal::open(build.folder));
  // Parts go into the environment's folder before it is made, and this marks it as ours.
  TRY(Journal::open(plan.prefix));
  TRY_ASSIGN(auto log, os::AppendFile::open_locked(build.log()));
  TRY(os::make_directories(build.scratch()));
  return Builder(std::move(journal), std::move(log), build);
}

bool Builder::has_done(const Step& step) const {
  const auto* program = step.as<action::Run>();
  if (program == nullptr || program->makes.empty()) {
    return false;
  }
  const auto& made = journal_.history().made;
  const auto maker = made.find(program->makes);
  return maker != made.end() && maker->second == step_key(step) && os::exists(program->makes);
}

std::optional<StepFailure> Builder::run(const Step& step, const Output& output) {
  StepFailure failure;
  const Result<> result = run_in_journal(step, output, failure);
  if (result) {
    return std::nullopt;
  }
  failure.message = result.error().message;
  static_cast<void>(log_.append(fmt::format("gpuready: {}\n", without_secrets(failure.message))));
  return failure;
}

Result<> Builder::run_in_journal(const Step& step, const Output& output, StepFailure& failure) {
  TRY(journal_.record({{"event", "begin"}, {"step", step}}));
  TRY(log_.append(fmt::format("\n== {}\n", without_secrets(step.why))));
  if (step.is<action::Run>() && !step.needs_root) {
    TRY(run_program(step, output, failure));
  } else {
    TRY(run_step(step, build_.folder, [&](const auto& path) { return make_room(step, path); }));
  }
  return journal_.record({{"event", "done"}, {"step", step}});
}

Result<> Builder::make_room(const Step& step, const std::string& path) {
  if (step.is<action::Edit>()) {  // a kill must never leave a tree without the file
    return journal_.keep_copy(path);
  }
  if (os::exists(path) || os::link_target(path)) {
    TRY(journal_.back_up(path));
  }
  return journal_.record({{"event", "create"}, {"path", path}});
}

Result<> Builder::run_program(const Step& step, const Output& output, StepFailure& failure) {
  const auto& program = std::get<action::Run>(step.action);
  if (!program.overwrites.empty()) {  // which also keeps a stale one from passing for new
    TRY(make_room(step, program.overwrites));
  }
  if (!program.path.empty()) {
    TRY(os::make_directories(program.path));
  }
  TRY_ASSIGN(const os::Command command, command_of(program));
  std::string settings;
  for (const auto& [name, value] : program.env) {
    settings += fmt::format("{}={} ", name, shell_quote(value));
  }
  TRY(log_.append(without_secrets(fmt::format("$ {}{}\n", settings, shell_command(command.argv)))));
  Result<> logged;
  const os::Outcome outcome = os::run_watched(command, [&](std::string_view bytes) {
    if (logged && !bytes.empty()) {
      logged = log_.append(without_secrets(bytes));
    }
    failure.output += bytes;
    if (failure.output.size() > 2 * os::kMostCaptured) {
      failure.output.erase(0, os::kMostCaptured);
    }
    output(bytes);
  });
  if (!outcome.succeeded()) {
    constexpr int kBazelInterrupted = 8;
    failure.interrupted =
        os::was_interrupted(outcome) ||
        (step.stage == Step::Stage::compile && os::shell_status(outcome) == kBazelInterrupted);
    return fail("{} {}", file_name(command.argv.front()), outcome.describe());
  }
  return logged;
}

}  // namespace gpuready::execute
