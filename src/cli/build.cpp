#include "source_build/run/build.hpp"

#include <nlohmann/json.hpp>

#include "base/path.hpp"
#include "base/secrets.hpp"
#include "cli/installation.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "os/terminal.hpp"
#include "source_build/run/bazel_progress.hpp"

namespace gpuready::cli {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::seconds;

// Shows each step's output, but of Bazel's only the progress unless all is wanted.
class Display {
 public:
  explicit Display(bool shows_all) : shows_all_(shows_all) {}

  void begin(const Step& step, size_t number, size_t count) {
    end();
    show_step(step, number, count);
    compiling_ = step.stage == Step::Stage::compile;
    start_ = Clock::now();
  }

  void output(std::string_view bytes) {
    if (!compiling_ || shows_all_) {
      os::print_err(without_secrets(bytes));
    }
    if (compiling_) {
      progress_.feed(bytes, elapsed());
      if (elapsed() >= next_) {
        show();
        next_ = elapsed() + seconds(rewrites_line_ ? 1 : 60);
      }
    }
  }

  void end() {
    if (std::exchange(compiling_, false)) {
      show();
      os::print_err(rewrites_line_ ? "\n" : "");
    }
  }

 private:
  [[nodiscard]] seconds elapsed() const {
    return std::chrono::duration_cast<seconds>(Clock::now() - start_);
  }

  void show() const {
    const std::string line = progress_.line(elapsed());
    os::print_err(rewrites_line_ ? fmt::format("\r{:79}", line) : line + "\n");
  }

  bool shows_all_;
  bool rewrites_line_ = !shows_all_ && os::errors_go_to_terminal();
  bool compiling_ = false;
  Clock::time_point start_;
  seconds next_{0};
  source_build::BazelProgress progress_;
};

Ending stopped(const source_build::Built& built, const Plan& plan, const Arguments& arguments) {
  const std::string again =
      fmt::format("The same command{} resumes from there.",
                  arguments.options.building.clean ? ", without --clean," : "");
  if (built.interrupted) {
    return {"interrupted", Exit::undecided, "Interrupted. " + again};
  }
  return {
      "failed", Exit::error,
      fmt::format("Stopped: {}. The whole log is {}. {}", built.problem, plan.build.log(), again)};
}

// The wheel as it really is decides what is installed with it.
Ending install(const std::string& wheel, const Plan& plan, Arguments arguments,
               const facts::Facts& facts) {
  arguments.options = workflow::options_to_install(arguments.options, plan, wheel, facts);
  arguments.facts = arguments.facts.empty() ? "" : os::absolute_path(arguments.facts);
  arguments.yes = true;
  const auto prepared = workflow::prepare(arguments.options, facts);
  if (!prepared || !prepared->folder_problem.empty()) {
    return {"failed", Exit::error,
            "The wheel is not installed: " +
                (prepared ? prepared->folder_problem : prepared.error().message)};
  }
  if (auto ending = obstacle(prepared->plan, arguments)) {
    show_plan(prepared->plan, arguments);
    ending->message = "The wheel is not installed, for the reason above.";
    return *ending;
  }
  const bool was_inside = source_build::is_working_in_checkout();
  if (const auto moved = os::change_directory(plan.prefix); !moved) {
    return {"failed", Exit::error, moved.error().message};
  }
  Ending ending = carry_out(*prepared, arguments, facts);
  if (was_inside && ending.exit == Exit::fine) {
    ending.message =
        "Leave the checkout first, since its source would hide the package. " + ending.message;
  }
  return ending;
}

void print(const Plan& plan, const source_build::Built& built, const Ending& ending,
           const Arguments& arguments) {
  if (arguments.json) {
    Json json = ending_json(plan, ending);
    Findings findings = built.findings;
    append(findings, plan.findings);
    json["findings"] = findings;
    json["wheel"] = built.wheel.empty() ? Json() : Json(built.wheel);
    json["kernels"] = Json::object();
    for (const auto& [target, count] : built.kernels.image_counts()) {
      json["kernels"][target.name()] = count;
    }
    const std::string log = plan.build.log();
    json["log"] = plan.route == Plan::Route::source && os::exists(log) ? Json(log) : Json();
    os::print_out(json_document(json));
    return;
  }
  report::Page page(colour());
  if (!built.wheel.empty()) {
    page.headline(built.problem.empty() ? report::Tone::good : report::Tone::bad, "Built",
                  built.kernels.empty() ? "a wheel with no GPU code:"
                                        : fmt::format("a wheel with {}:",
                                                      target_names(built.kernels.main_targets())));
    page.verbatim("  " + built.wheel);
  }
  page.findings(built.findings);
  os::print_out(page.text().empty() ? "" : "\n" + page.text());
  print_ending(ending, arguments);
}

}  // namespace

Result<Exit> run_build(const Arguments& arguments, const facts::Facts& facts) {
  TRY_ASSIGN(workflow::Prepared prepared, workflow::prepare(arguments.options, facts));
  Plan& plan = prepared.plan;
  if (plan.route == Plan::Route::source) {
    if (!prepared.folder_problem.empty()) {
      return fail("{}", prepared.folder_problem);
    }
    const Findings faults =
        source_build::judge_before_building(plan, arguments.options.building, facts);
    plan.findings.insert(plan.findings.begin(), faults.begin(), faults.end());
  }
  Plan shown = plan;
  shown.build.command.clear();
  show_plan(shown, arguments);
  show_reuse(prepared, arguments);
  source_build::Built built;
  std::optional<Ending> ending = obstacle(plan, arguments);
  if (!ending) {
    TRY_ASSIGN(const explain::Rulebook book, explain::load_rulebook(arguments.facts));
    Display display(arguments.verbose);
    TRY_ASSIGN(built, source_build::build_wheel(plan, book, facts,
                                                {std::bind_front(&Display::begin, &display),
                                                 std::bind_front(&Display::output, &display)}));
    display.end();
    ending = built.problem.empty() ? install(built.wheel, plan, arguments, facts)
                                   : stopped(built, plan, arguments);
  }
  print(plan, built, *ending, arguments);
  return ending->exit;
}

}  // namespace gpuready::cli
