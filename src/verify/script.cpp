#include "verify/script.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "execute/snapshot.hpp"
#include "model/visibility.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "verify/embedded.hpp"
#include "verify/package_files.hpp"
#include "verify/saved_numbers.hpp"
#include "verify/text_numbers.hpp"

namespace gpuready::verify {
namespace {

enum class Gpus : uint8_t { hidden, visible };

struct Attempt {
  execute::ScriptTrace trace;
  Numbers numbers;
  Strings notes;  // from script_watcher.py

  [[nodiscard]] bool succeeded() const { return trace.outcome.succeeded(); }
  [[nodiscard]] std::string log() const { return trace.outcome.out + trace.outcome.err; }

  // What follows the first note that starts so.
  [[nodiscard]] std::string note_after(std::string_view start) const {
    const auto found =
        std::ranges::find_if(notes, [&](const std::string& it) { return it.starts_with(start); });
    return found == notes.end() ? "" : found->substr(start.size());
  }
};

ScriptResult stopped_by(const Attempt& attempt, Finding finding) {
  finding.cause = finding.cause == Cause::undetermined ? Cause::verification_failed : finding.cause;
  finding.severity = Severity::warning;
  finding.subject = "script";
  finding.undecided = true;
  const Check check{.name = "script", .end = Check::End::unsure, .detail = finding.summary};
  return {.run = {.checks = {check}, .log = attempt.log()}, .obstacle = std::move(finding)};
}

Finding no_use_of_gpu(const Attempt& gpu, const GpuPackages& packages) {
  Finding finding{
      .cause = Cause::script_did_not_use_gpu,
      .summary =
          "The script did not use the GPU, as far as gpuready can see. Its runs prove nothing "
          "about the GPU.",
      .evidence = {"None of its Python processes opened a CUDA context. Programs in other "
                   "languages are not watched."},
      .fix = {"Have it move its model and data to the GPU where there is one. If it does, see "
              "whether the framework finds the GPU:",
              Command{.name = "check"}}};
  if (const std::string silent = gpu.note_after("silent "); !silent.empty()) {
    finding.summary = "The script opened the GPU, but was not seen to use it.";
    finding.evidence = {fmt::format("This {} does not say whether it computed there.",
                                    find_package(packages, silent)->title)};
    finding.fix = {"Watch the GPU's load while the script runs:", ShellLine{"nvidia-smi dmon"}};
  } else if (has(gpu.notes, "opened")) {
    finding.evidence = {"Its framework opened the GPU, and put no tensor there."};
  } else if (!has(gpu.notes, "watching")) {
    finding.summary = "The script was not seen to use the GPU.";
    finding.evidence = {
        "It could not be watched: this Python lacks ctypes, or ignores PYTHONPATH."};
    finding.fix = {"Name another Python with --python."};
  }
  return finding;
}

class ScriptRuns {
 public:
  ScriptRuns(Strings argv, execute::ScriptSpace& space, std::chrono::milliseconds limit)
      : argv_(std::move(argv)), space_(space), limit_(limit) {}

  Result<ScriptResult> compare(const GpuPackages& packages) {
    TRY(space_.share("sitecustomize.py", embedded_files().at("script_watcher.py")));
    for (const GpuPackage& package : packages) {
      if (const auto gauge = package_file(package, kGpuMemory)) {
        TRY(space_.share(package->name + ".gauge", *gauge));
      }
    }
    TRY(space_.share("first-run", ""));
    TRY_ASSIGN(const Attempt cpu, attempt("cpu", Gpus::hidden));
    if (!cpu.succeeded()) {
      return failure(cpu, Check::End::unsure, "with the GPU hidden");
    }
    if (has(cpu.notes, "used")) {
      return stopped_by(cpu,
                        {.summary = "The script used the GPU although it was hidden, so there "
                                    "is no run on the CPU to compare with.",
                         .fix = {"Have it leave CUDA_VISIBLE_DEVICES as it is, if it is set."}});
    }
    if (!cpu.trace.not_put_back.empty()) {
      return unequal_start(cpu, cpu.trace.not_put_back.front());
    }
    TRY_ASSIGN(const Attempt gpu, attempt("gpu", Gpus::visible));
    if (const std::string file = gpu.note_after("resumed "); !file.empty()) {
      return unequal_start(gpu, file);
    }
    if (gpu.succeeded()) {
      return has(gpu.notes, "used") ? compare_finished(cpu, gpu)
                                    : stopped_by(gpu, no_use_of_gpu(gpu, packages));
    }
    TRY_ASSIGN(const Attempt again, attempt("cpu-again", Gpus::hidden));
    return again.succeeded() ? failure(gpu, Check::End::error, "with the GPU visible")
                             : failure(gpu, Check::End::unsure, "when run a second time");
  }

  [[nodiscard]] Findings notes() const {
    Finding note{.cause = Cause::script_outputs,
                 .severity = Severity::note,
                 .subject = "script",
                 .summary = space_.fate_of_outputs()};
    if (!of_other_kinds_.empty()) {
      note.evidence.push_back("Not compared, since they are neither text nor NumPy arrays: " +
                              execute::first_few(of_other_kinds_));
    }
    if (!not_put_back_.empty()) {
      note.evidence.push_back("Left as the script changed them: " +
                              execute::first_few(not_put_back_));
    }
    return note.summary.empty() ? Findings() : Findings{note};
  }

 private:
  [[nodiscard]] os::Command command_for(Gpus gpus) const {
    Strings search{space_.shared_folder()};
    if (const std::string own = os::value_of(os::environment(), "PYTHONPATH"); !own.empty()) {
      search.push_back(own);
    }
    os::Command command{
        argv_,
        {{"PYTHONPATH", join(search, kOnWindows ? ";" : ":")}, {"PYTHONDONTWRITEBYTECODE", "1"}}};
    if (gpus == Gpus::hidden) {
      command.env[kVisibleDevices] = "-1";
    }
    return command;
  }

  Result<Attempt> attempt(const std::string& name, Gpus gpus) {
    TRY(space_.share("notes", ""));
    if (gpus == Gpus::visible && !space_.is_private()) {
      TRY(space_.share("this-run", ""));
    }
    Attempt result;
    TRY_ASSIGN(result.trace, space_.run(command_for(gpus), name, limit_));
    result.notes = split(os::read_text_or_empty(join_path(space_.shared_folder(), "notes")), '\n');
    std::ranges::transform(result.notes, result.notes.begin(), printable);  // Windows adds a CR
    const os::Outcome& outcome = result.trace.outcome;
    for (const auto& [printed, presence] :
         {std::pair{&outcome.out, Presence::both}, std::pair{&outcome.err, Presence::loose}}) {
      read_text(*printed, "the line", presence, result.numbers);
      if (printed->size() >= os::kMostCaptured) {
        result.numbers.note_unread(
            fmt::format("it prints more than {}", human_size(os::kMostCaptured)));
      }
    }
    of_other_kinds_ =
        read_saved(result.trace.written, execute::project_folders(argv_.back()), result.numbers);
    append(not_put_back_, not_put_back_.empty() ? result.trace.not_put_back : Strings());
    return result;
  }

  Result<ScriptResult> compare_finished(const Attempt& cpu, const Attempt& gpu) {
    if (!not_put_back_.empty()) {
      return unequal_start(gpu, not_put_back_.front());
    }
    Check check = compare_numbers(cpu.numbers, cpu.numbers, gpu.numbers);
    const std::string unread = (cpu.numbers.unread().empty() ? gpu : cpu).numbers.unread();
    if (check.end == Check::End::unsure && !unread.empty()) {
      return stopped_by(gpu, {.summary = fmt::format("Not all was compared: {}.", unread),
                              .fix = {"Have it print and save less, as text or plain arrays."}});
    }
    if (check.end != Check::End::passed && !cpu.numbers.places().empty()) {
      TRY_ASSIGN(const Attempt again, attempt("cpu-again", Gpus::hidden));
      if (!again.succeeded()) {
        return failure(again, Check::End::unsure, "when run a third time");
      }
      check = compare_numbers(cpu.numbers, again.numbers, gpu.numbers);
    }
    check.figures.insert({{"cpu_seconds", cpu.trace.seconds},
                          {"first_seconds", gpu.trace.seconds},
                          {"speedup", cpu.trace.seconds / gpu.trace.seconds}});
    return ScriptResult{.run = {.checks = {check}, .log = gpu.log()}};
  }

  static ScriptResult unequal_start(const Attempt& attempt, const std::string& file) {
    return stopped_by(
        attempt,
        {.summary = "The script's runs could not all start from the same files.",
         .evidence = {fmt::format("One run changed {}, and it was not put back.", file)},
         .fix = {
             "Have it write its checkpoints and results to new files in its own folder. If that "
             "file is only a download or a cache, run this again."}});
  }

  [[nodiscard]] ScriptResult failure(const Attempt& attempt, Check::End end,
                                     const char* where) const {
    const os::Outcome& outcome = attempt.trace.outcome;
    const std::string last_line = split(trim(outcome.err), '\n').back().substr(0, 300);
    const std::string detail = fmt::format("{}, it {}. {}", where, outcome.describe(), last_line);
    // A folder without an overlay, a rename that overlays cannot do, a file of another user or
    // group, and a full folder for temporary files.
    if (space_.is_private() && matches(outcome.err,
                                       "Read-only file system|Invalid cross-device link|"
                                       "Value too large for defined|No space left on device")) {
      return stopped_by(
          attempt, {.summary = "The script did not finish in its private view of your files.",
                    .evidence = {printable(detail)},
                    .fix = {"If it runs by itself, add --in-place, which says what is at risk and "
                            "asks first. If it lacked space, set TMPDIR to a larger disk."}});
    }
    return {.run = {.checks = {{.name = "script", .end = end, .detail = detail}},
                    .log = attempt.log()}};
  }

  Strings argv_;
  execute::ScriptSpace& space_;
  std::chrono::milliseconds limit_;
  Strings of_other_kinds_;
  Strings not_put_back_;
};

}  // namespace

Result<ScriptResult> run_script(const std::string& python, const std::string& script,
                                const GpuPackages& packages, execute::ScriptSpace& space,
                                std::chrono::milliseconds limit) {
  ScriptRuns runs({python, script}, space, limit);
  TRY_ASSIGN(ScriptResult result, runs.compare(packages));
  result.notes = runs.notes();
  return result;
}

}  // namespace gpuready::verify
