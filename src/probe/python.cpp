#include "probe/python.hpp"

#include <future>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "probe/embedded.hpp"

namespace gpuready::probe {
namespace {

std::pair<std::string, std::string> split_setting(std::string_view text) {
  const size_t equals = std::min(text.find('='), text.size());
  return {std::string(text.substr(0, equals)),
          std::string(text.substr(std::min(equals + 1, text.size())))};
}

std::string kind_of_environment(const std::string& prefix) {
  if (const std::string config = os::read_text_or_empty(join_path(prefix, "pyvenv.cfg"));
      !config.empty()) {
    return matches(config, R"((?m)^uv\s*=)") ? "uv" : "venv";
  }
  return os::is_directory(join_path(prefix, "conda-meta")) ? "conda" : "system";
}

Strings linux_pythons(const os::Variables& variables) {
  Strings paths;
  for (const auto& folder : os::paths_in(variables, "PATH")) {
    append(paths, os::find_in_directory(folder, R"(^python3(\.\d+)?$)"));
  }
  return paths;
}

// python.org's installer leaves PATH alone unless it is told otherwise.
Strings windows_pythons(const os::Variables& variables) {
  Strings paths = os::find_on_path(variables, "python");
  // Until the Store's Python is installed, its name there only opens the Store.
  std::erase_if(paths, [](const std::string& path) {
    const std::string folder = parent_path(path);
    return lower(folder).ends_with("/microsoft/windowsapps") &&
           os::find_in_directory(folder, "^PythonSoftwareFoundation").empty();
  });
  for (const auto& parent : {os::value_of(variables, "LOCALAPPDATA") + "/Programs/Python",
                             os::value_of(variables, "PROGRAMFILES")}) {
    for (const auto& folder : os::find_in_directory(parent, R"(^Python3\d+$)")) {
      paths.push_back(folder + "/python.exe");
    }
  }
  return paths;
}

}  // namespace

Strings interpreters_in(const std::string& folder) {
  return {join_path(folder, kOnWindows ? "Scripts/python.exe" : "bin/python"),
          join_path(folder, kOnWindows ? "python.exe" : "bin/python3")};
}

Result<PythonReport> ask_python(const std::string& path, std::chrono::milliseconds limit) {
  const std::string script(embedded_files().at("python_report.py"));
  const os::Outcome outcome = os::run_captured({{path, "-B", "-c", script}, {}}, limit);
  if (!outcome.succeeded()) {
    // A traceback ends with its point, and other messages start with theirs.
    const Strings lines = split(trim(outcome.err), '\n');
    const std::string line =
        (contains(outcome.err, "Traceback") ? lines.back() : lines.front()).substr(0, 200);
    return fail("{} {}{}", path, outcome.describe(), line.empty() ? "" : ": " + line);
  }
  PythonReport report;
  os::Variables answers;
  for (const auto& record : split(outcome.out, '\0')) {
    auto [key, value] = split_setting(record);
    if (key == "gpuready.path") {
      report.import_path.push_back(join_path("", value));
    } else if (key == "gpuready.variable") {
      report.variables.insert(split_setting(value));
    } else if (key == "gpuready.start") {
      report.variables_at_start.insert(split_setting(value));
    } else {
      answers[key] = value;
    }
  }
  const auto answer = [&](const std::string& key) { return answers["gpuready." + key]; };
  const auto place = [&](const std::string& key) { return join_path("", answer(key)); };
  Python& python = report.python;
  python.version = Version(answer("version"));
  if (!python.version.known()) {
    return fail("{} did not answer as a Python does", path);
  }
  if (report.variables_at_start.empty()) {
    report.variables_at_start = os::environment();
  }
  report.executable = answer("executable").empty() ? path : place("executable");
  report.program = place("program");
  python.packaged = contains(report.program, "/WindowsApps/");
  python.path = report.executable;
  python.prefix = place("prefix");
  python.kind = kind_of_environment(python.prefix);
  python.site_packages = place("site_packages");
  python.can_make_venv = answer("can_make_venv") == "True";
  python.has_pip = answer("has_pip") == "True";
  python.externally_managed =
      python.kind == "system" && os::exists(join_path(answer("stdlib"), "EXTERNALLY-MANAGED"));
  return report;
}

Result<std::string> choose_python(const std::string& choice, const os::Variables& variables) {
  if (!choice.empty()) {
    Strings candidates{choice, program_name(choice)};
    append(candidates, interpreters_in(choice));
    if (file_name(choice) == choice) {
      append(candidates, os::find_on_path(variables, choice));
    }
    if (const auto found = std::ranges::find_if(candidates, os::is_executable);
        found != candidates.end()) {
      return os::absolute_path(*found);
    }
    if (const auto target = os::link_target(choice); target && !os::exists(choice)) {
      return fail(
          "{} is a link to {}, which is gone or leads back to it; make the environment again",
          choice, *target);
    }
    if (matches(choice, R"(^\d\.[\d.]+$)")) {
      return fail(
          "--python takes an environment or its python, not a version such as {}. For a new "
          "environment, gpuready chooses the version",
          choice);
    }
    return fail("{} is not a Python interpreter, nor a folder with {}", choice,
                kOnWindows ? "python.exe" : "bin/python");
  }
  Strings candidates;
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const std::string prefix = os::value_of(variables, name); !prefix.empty()) {
      append(candidates, interpreters_in(prefix));
    }
  }
  for (const char* name : {"python3", "python"}) {
    append(candidates, kOnWindows ? windows_pythons(variables) : os::find_on_path(variables, name));
  }
  const auto found = std::ranges::find_if(candidates, os::is_executable);
  return found == candidates.end() ? "" : *found;
}

std::vector<Python> find_pythons(const os::Variables& variables, std::chrono::milliseconds limit) {
  Strings seen;
  std::vector<std::future<Result<PythonReport>>> answers;
  for (const auto& path : kOnWindows ? windows_pythons(variables) : linux_pythons(variables)) {
    if (const std::string real = os::real_path(path); os::is_executable(path) && !has(seen, real)) {
      seen.push_back(real);
      answers.push_back(std::async(std::launch::async, ask_python, path, limit));
    }
  }
  std::vector<Python> pythons;
  for (auto& answer : answers) {
    const auto report = answer.get();
    if (!report) {
      continue;
    }
    const auto same = std::ranges::find(pythons, report->python.version, &Python::version);
    if (same == pythons.end()) {
      pythons.push_back(report->python);
    } else if (!same->can_make_venv || same->packaged) {
      *same = report->python;
    }
  }
  return pythons;
}

}  // namespace gpuready::probe
