#include "report/explanation.hpp"

#include "base/shell.hpp"
#include "explain/rulebook.hpp"
#include "workflow/follow_up.hpp"

namespace gpuready::report {
namespace {

void add_verdict(Page& page, const Findings& shown, bool has_harmless) {
  if (shown.empty()) {
    page.headline(Tone::plain, "No cause found",
                  has_harmless
                      ? "the only GPU messages that gpuready knows in this log are harmless."
                      : "this log has no message of a GPU set-up fault that gpuready knows.");
    return;
  }
  if (could_not_tell(shown)) {
    page.headline(Tone::doubtful, "Could not tell", "this log does not decide the cause.");
    return;
  }
  const Finding& root = *std::ranges::find(shown, false, &Finding::undecided);
  if (root.cause == Cause::not_gpu_setup) {
    page.headline(Tone::plain, "Not a GPU set-up problem",
                  root.likely ? "as far as this log shows." : "leave the installation alone.");
  } else {
    const auto more = std::ranges::count_if(shown, [&](const Finding& it) {
      return it.severity != Severity::note && it.cause != root.cause;
    });
    page.headline(
        root.severity == Severity::error ? Tone::bad : Tone::doubtful,
        root.likely ? "Likely cause" : "Root cause",
        root.cause_id() + (more > 0 ? ". Mend it first: the rest may follow from it." : ""));
  }
}

}  // namespace

std::string explanation_text(const Findings& findings, const std::string& python, Detail detail,
                             Colour colour) {
  Findings shown;
  Findings harmless;
  std::ranges::partition_copy(findings, std::back_inserter(harmless), std::back_inserter(shown),
                              [](const Finding& it) { return it.cause == Cause::harmless; });
  Page page(colour);
  add_verdict(page, shown, !harmless.empty());
  page.findings(shown);
  if (detail == Detail::full) {
    page.findings(harmless);
  } else if (shown.empty()) {
    for (const Finding& note : harmless) {
      page.gap();
      page.headline(Tone::good, name_of(Cause::harmless), note.summary);
    }
  } else if (!harmless.empty()) {
    Strings subjects;
    std::ranges::transform(harmless, std::back_inserter(subjects), &Finding::subject);
    page.gap();
    page.headline(Tone::good, name_of(Cause::harmless),
                  fmt::format("the lines on {}.", join(subjects, "; ")));
  }
  if (shown.empty()) {
    page.gap();
    page.line("A log cannot prove that the GPU works. To judge the environment itself:");
    page.line("$ gpuready check" + (python.empty() ? "" : " --python " + shell_quote(python)));
  }
  const auto lacks_python = [](const Finding& finding) {
    return std::ranges::any_of(finding.fix, [](const Remedy& remedy) {
      const auto* command = std::get_if<Command>(&remedy);
      return command != nullptr && workflow::takes_python(*command);
    });
  };
  if (python.empty() && (shown.empty() || std::ranges::any_of(shown, lacks_python))) {
    page.gap();
    page.line("Unless that environment is the active one, add --python and its folder.");
  }
  return page.text();
}

}  // namespace gpuready::report
