#include "base/shell.hpp"
#include "report/reports.hpp"

namespace gpuready::report {
namespace {

void add_step(const Step& step, size_t number, Detail detail, Page& page) {
  std::string why = step.why;
  if (step.kind == Step::Kind::manual) {
    why += " (for you to do)";
  } else if (step.needs_root && step.kind == Step::Kind::run) {
    why += " (as root)";
  } else if (step.kind == Step::Kind::download && step.sha256.empty()) {
    why += " (no checksum is known)";
  } else if (step.download_size > 0) {
    why += fmt::format(" ({})", human_size(step.download_size));
  }
  page.item(fmt::format("  {}. ", number), why);
  for (const auto& instruction : step.instructions) {
    page.line(instruction, 5);
  }
  if (step.needs_root) {  // the user may want to run these by hand
    page.line(step.kind == Step::Kind::download
                  ? "$ " + shell_command(download_command(step, step.path))
                  : "$ sudo " + shell_command(step.argv),
              5);
  }
  if (detail == Detail::brief || step.kind == Step::Kind::manual || step.needs_root) {
    return;
  }
  if (step.kind == Step::Kind::link && !step.pattern.empty()) {
    page.verbatim(
        fmt::format("       in {}, a link to each library of {}", step.path, step.target));
    return;
  }
  Strings settings;
  for (const auto& [name, value] : step.env) {
    settings.push_back(name + "=" + shell_quote(value));
  }
  settings.push_back(step.argv.empty() ? step.path : shell_command(step.argv));
  page.verbatim("       " + join(settings, " ") +
                (step.target.empty() ? "" : " -> " + step.target) +
                (step.url.empty() ? "" : " <- " + step.url));
}

// A source build has too many steps for one screen.
bool is_minor(const Step& step) {
  return step.stage != Step::Stage::install &&
         (step.kind == Step::Kind::write || step.kind == Step::Kind::link ||
          (!step.argv.empty() && has(Strings{"rm", "find", "install"}, step.argv.front())));
}

void add_route(const Plan& plan, Page& page) {
  const std::string title = plan.title();
  if (plan.route == Plan::Route::cpu) {
    page.headline(Tone::doubtful, "Plan",
                  fmt::format("{} for the CPU only, in {}", title, plan.prefix));
  } else if (plan.route == Plan::Route::source) {
    page.headline(Tone::doubtful, "Plan",
                  fmt::format("{} for the {}, built from source, in {}", title,
                              plan.workshop.source.cuda.known() ? "GPU" : "CPU only", plan.prefix));
    if (!plan.alternatives.empty()) {
      page.line("That takes hours. The other ways, at the end, need no build.", 2);
    }
  } else {
    page.headline(plan.extrapolated ? Tone::doubtful : Tone::good,
                  plan.extrapolated ? "Extrapolated plan" : "Plan",
                  fmt::format("{} for the GPU, prebuilt, in {}", title, plan.prefix));
  }
  page.gap();
  for (size_t index = 0; plan.machines.empty() && index < plan.gpus.size(); ++index) {
    page.row(fmt::format("GPU {}", index), gpu_line(plan.gpus[index]));
  }
  for (const Part& part : plan.stack) {
    page.row(part.name, fmt::format("{} ({})", part.version, part.origin));
  }
}

void add_cost(const Plan& plan, Detail detail, Page& page) {
  const char* hint = detail == Detail::brief ? " --verbose shows each command." : "";
  if (plan.route == Plan::Route::source) {
    page.gap();
    page.line(fmt::format("It works in {}, which can be deleted afterwards.{}",
                          plan.workshop.folder, hint));
    if (!plan.workshop.command.empty()) {
      page.line("To carry it out:");
      page.line("$ " + plan.workshop.command);
      if (std::ranges::any_of(plan.steps, &Step::needs_root)) {
        page.line(
            "To have it run root's steps too, add --allow-root on that machine itself, and leave "
            "out the options that describe the machine.");
      }
    }
  } else if (plan.total(&Step::download_size) > 0) {
    const bool more = std::ranges::any_of(
        plan.stack, [](const Part& part) { return part.origin.starts_with("NVIDIA's"); });
    page.gap();
    page.line(fmt::format("About {} to download, and {} on disk{}.{}",
                          human_size(plan.total(&Step::download_size)),
                          human_size(plan.total(&Step::installed_size)),
                          more ? ", besides what comes from NVIDIA" : "", hint));
  }
}

}  // namespace

std::string plan_text(const Plan& plan, Detail detail, Colour colour) {
  Page page(colour);
  if (plan.route == Plan::Route::none) {
    page.headline(Tone::bad, "No plan", "nothing that gpuready can install would work as asked.");
  } else {
    add_route(plan, page);
    page.gap();
    size_t number = 0;
    for (const Step& step : plan.steps) {
      if (detail == Detail::full || !is_minor(step)) {
        add_step(step, ++number, detail, page);
      }
    }
  }
  add_cost(plan, detail, page);
  if (!plan.machines.empty()) {
    page.machines(plan.machines);
  }
  page.findings(plan.findings);
  if (!plan.alternatives.empty()) {
    page.gap();
    page.line(plan.route == Plan::Route::none ? "What would work:" : "Other ways:");
  }
  for (const auto& [summary, command] : plan.alternatives) {
    page.line(summary + ":", 2);
    page.line("$ " + command, 2);
  }
  return page.text();
}

}  // namespace gpuready::report
