#include "verify/check.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "base/regex.hpp"

namespace gpuready::verify {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 8> kEnds{"passed",    "skipped", "unsure", "wrong",
                                                "unwritten", "error",   "hung",   "crashed"};

std::string text_in(const Json& report, const char* key) {
  return report.contains(key) && report[key].is_string() ? report[key].get<std::string>() : "";
}

Check check_of(const Json& report, std::optional<size_t> gpu) {
  Check check{.name = text_in(report, "name"), .gpu = gpu, .detail = text_in(report, "detail")};
  if (const auto* end = std::ranges::find(kEnds, text_in(report, "end")); end != kEnds.end()) {
    check.end = static_cast<Check::End>(end - kEnds.begin());
  }
  for (const auto& [key, value] : report.items()) {
    if (value.is_number()) {
      check.figures[key] = value.get<double>();
    }
  }
  return check;
}

// Not an object, for any other line.
Json report_in(const std::string& line) {
  return line.starts_with(kReportMark)
             ? Json::parse(line.substr(kReportMark.size()), nullptr, false)
             : Json();
}

// By the name of the check that had last been reported.
std::map<std::string, std::string> split_messages(const std::string& text, std::string& all) {
  std::map<std::string, std::string> messages;
  std::string name;
  for (const auto& line : split(text, '\n')) {
    if (const Json report = report_in(line); report.is_object()) {
      name = text_in(report, "name");
    } else if (!trim(line).empty()) {
      messages[name] += line + "\n";
      all += line + "\n";
    }
  }
  return messages;
}

// XLA and the packages built on it often log the cause, and then raise something vaguer or abort.
// While they start, they also log errors that mean nothing.
void add_logged_cause(Check& check) {
  constexpr size_t kLongest = 300;
  const char* levels = check.name == "start" ? "F" : "EF";
  const Strings causes = capture_all(
      check.log,
      fmt::format(R"((?m)^(?:\S+ \S+: [{0}] |[{0}]\d{{4}} \S+ +\d+ )\S+\] (.+))", levels));
  if (check.end >= Check::End::error && !causes.empty()) {
    const std::string cause(trim(causes.back().substr(0, kLongest)));
    check.detail += contains(check.detail, cause) ? "" : " (it logged: " + cause + ")";
  }
}

}  // namespace

std::string_view name_of(Check::End end) {
  return kEnds.at(static_cast<size_t>(end));
}

std::string report_line(const std::string& name, const Check* ended) {
  Json report{{"name", name}};
  if (ended != nullptr) {
    report.update({{"end", name_of(ended->end)}, {"detail", ended->detail}});
    report.update(Json(ended->figures));
  }
  return fmt::format("\n{}{}\n", kReportMark,
                     report.dump(-1, ' ', false, Json::error_handler_t::replace));
}

Run run_child(const os::Command& command, std::optional<size_t> gpu,
              std::chrono::milliseconds limit) {
  using End = os::Outcome::End;
  const os::Outcome outcome = os::run_captured(command, limit);
  Run run;
  auto messages = split_messages(outcome.err, run.log);
  std::string begun;
  for (const auto& line : split(outcome.out, '\n')) {
    const Json report = report_in(line);
    if (!report.is_object()) {
      run.log += line + "\n";
    } else if (report.contains("end")) {
      run.checks.push_back(check_of(report, gpu));
      run.log += run.checks.back().failed() ? run.checks.back().detail + "\n" : "";
      begun.clear();
    } else {
      begun = text_in(report, "name");
    }
  }
  if (!begun.empty() || run.checks.empty() || !outcome.succeeded()) {
    Check check{.name = begun.empty() ? "process" : begun,
                .gpu = gpu,
                .detail = "it " + outcome.describe()};
    if (outcome.end == End::timed_out || outcome.end == End::signalled) {
      check.end = outcome.end == End::timed_out ? Check::End::hung : Check::End::crashed;
    }
    run.log += check.detail + "\n";
    run.checks.push_back(std::move(check));
  }
  for (Check& check : run.checks) {
    check.log = messages[check.name];
    add_logged_cause(check);
  }
  return run;
}

}  // namespace gpuready::verify
