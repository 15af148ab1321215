#include "report/page.hpp"

#include <array>
#include <set>

#include "model/cluster.hpp"

namespace gpuready::report {
namespace {

constexpr size_t kWidth = 80;
constexpr size_t kLabelWidth = 12;

}  // namespace

void Page::headline(Tone tone, std::string_view label, std::string_view text) {
  constexpr std::array kCodes{"1", "1;32", "1;33", "1;31"};
  const std::string lead =
      colour_ == Colour::on
          ? fmt::format("\033[{}m{}:\033[0m ", kCodes.at(static_cast<size_t>(tone)), label)
          : fmt::format("{}: ", label);
  wrap(lead, label.size() + 2, 2, text);
}

void Page::line(std::string_view text, size_t indent) {
  if (text.starts_with("$ ")) {
    verbatim(std::string(indent + 2, ' ').append(text.substr(2)));
  } else {
    wrap(std::string(indent, ' '), indent, indent, text);
  }
}

void Page::verbatim(std::string_view text) {
  text_ += printable(text) + "\n";
}

void Page::row(std::string_view label, std::string_view text) {
  const std::string lead = fmt::format("  {:<{}} ", printable(label), kLabelWidth - 1);
  wrap(lead, lead.size(), kLabelWidth + 2, text);
}

void Page::item(std::string_view marker, std::string_view text) {
  wrap(std::string(marker), marker.size(), marker.size(), text);
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) {
    text_ += '\n';
  }
}

void Page::findings(const Findings& findings) {
  constexpr std::array kTones{Tone::bad, Tone::doubtful, Tone::plain};
  std::set<std::string> shown;  // twin cards have twin findings
  Strings last_fix;
  for (const Finding& finding : findings) {
    const std::string text =
        finding.summary + join(finding.evidence, "") + join(finding.machines, "");
    if (!shown.insert(text).second) {
      continue;
    }
    gap();
    headline(kTones.at(static_cast<size_t>(finding.severity)),
             finding.undecided ? "unsure" : name_of(finding.severity),
             fmt::format("{}{} [{}]",
                         finding.machines.empty() ? "" : "On " + name_list(finding.machines) + ": ",
                         finding.summary, finding.cause_id()));
    for (const auto& evidence : finding.evidence) {
      item("  - ", evidence);
    }
    const bool repeats = finding.fix.size() > 2 && finding.fix == last_fix;
    fix(repeats ? Strings{"The same as above."} : finding.fix);
    last_fix = finding.fix;
  }
}

void Page::fix(const Strings& lines) {
  for (const auto& text : lines) {
    const bool first = &text == lines.data();
    if (first && text.starts_with("$ ")) {
      verbatim("  Fix:");
    }
    line(first && !text.starts_with("$ ") ? "Fix: " + text : text, 2);
  }
}

void Page::wrap(const std::string& lead, size_t lead_width, size_t indent, std::string_view text) {
  text_ += lead;
  size_t column = lead_width;
  bool first = true;
  for (const auto& word : split(printable(text), ' ')) {
    if (!first && column + 1 + word.size() > kWidth) {
      text_ += '\n' + std::string(indent, ' ');
      column = indent;
    } else if (!first) {
      text_ += ' ';
      ++column;
    }
    text_ += word;
    column += word.size();
    first = false;
  }
  text_ += '\n';
}

void Page::machines(const std::vector<PartVerdict>& groups) {
  gap();
  for (const PartVerdict& group : groups) {
    Strings gpus;
    for (const GpuVerdict& gpu : group.gpus) {
      add_once(gpus, gpu_title(gpu.name, gpu.capability));
    }
    const char* none = group.verdict == Verdict::unknown ? "not probed" : "no GPU";
    row(name_of(group.verdict),
        fmt::format("{}: {}", name_list(group.names), gpus.empty() ? none : join(gpus, ", ")));
  }
}

std::string gpu_line(const GpuVerdict& gpu) {
  std::string text = gpu_title(gpu.name, gpu.capability);
  if (!gpu.visible) {
    return text + ": hidden by CUDA_VISIBLE_DEVICES";
  }
  text += fmt::format(": {}", name_of(gpu.verdict));
  constexpr std::array kCode{", no code for it", ", through JIT", ", native code"};
  // After a bad verdict, good code would read as the reason for it.
  const bool explains = gpu.verdict == Verdict::ready || gpu.code == Code::none ||
                        (gpu.verdict == Verdict::degraded && gpu.code == Code::jit);
  return gpu.code && explains ? text + kCode.at(static_cast<size_t>(*gpu.code)) : text;
}

}  // namespace gpuready::report
