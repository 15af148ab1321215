#include "support.hpp"

#include <nlohmann/json.hpp>
#include <random>

#include "facts/described.hpp"
#include "model/json.hpp"
#include "os/changes.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "packages/hooks.hpp"
#include "plan/planner.hpp"

namespace gpuready {

Scratch::Scratch()
    : path_(fmt::format("{}gpuready tést Ж {}", testing::TempDir(), std::random_device()())) {
  EXPECT_TRUE(os::make_directories(path_));
  path_ = os::real_path(path_);
}

Scratch::~Scratch() {
  EXPECT_TRUE(os::remove_tree(path_));
}

void Scratch::write(const std::string& name, std::string_view content) const {
  EXPECT_TRUE(os::write_file(*this / name, content));
}

void Scratch::sh(const std::string& script) const {
  const os::Outcome outcome = os::run_captured({{"sh", "-ec", "cd \"$0\"; " + script, path_}, {}},
                                               std::chrono::seconds(120));
  EXPECT_TRUE(outcome.succeeded()) << script << "\n" << outcome.err;
}

const facts::Facts& real_facts() {
  static const facts::Facts loaded = value(facts::load(packages::hooks()));
  return loaded;
}

Strings causes(const Findings& findings, Severity severity) {
  Strings found;
  for (const Finding& finding : findings) {
    if (finding.severity == severity) {
      found.push_back(finding.cause_id());
    }
  }
  return found;
}

Machine described(const Strings& gpus, const std::string& driver, const std::string& os) {
  Machine machine;
  if (!os.empty()) {
    machine.host = value(facts::describe_host(real_facts(), os));
  }
  for (const auto& name : gpus) {
    machine.gpus.push_back(value(facts::describe_gpu(real_facts(), name)));
  }
  machine.driver = driver == "none"
                       ? Driver{.described = true}
                       : facts::describe_driver(real_facts(), Version(driver), machine);
  machine.pythons = {
      {.path = "/usr/bin/python3", .version = Version("3.11.2"), .can_make_venv = true}};
  machine.installers = {{"micromamba", Version("2.0"), "/opt/micromamba"}};
  return machine;
}

resolve::Request asked(const Strings& specs, const Strings& requirement_lines) {
  const project::Surroundings around{.working_folder = "/project",
                                     .read = [&](const std::string&) -> Result<std::string> {
                                       return join(requirement_lines, "\n");
                                     },
                                     .exists = [](const std::string&) { return true; }};
  project::RequirementsFiles files;
  if (!requirement_lines.empty()) {
    files = {
        value(project::read_requirements_file("r.txt", project::FileKind::requirements, around))};
  }
  resolve::Request request = value(
      resolve::request_for(value(resolve::parse_specs(specs, real_facts())), real_facts(), files));
  request.prefix = "/env";
  request.building.folder = "/build";
  return request;
}

Plan planned(const resolve::Request& request, const Machine& machine) {
  return plan::make_plan(request, machine, real_facts());
}

Plan planned(const std::string& spec, const Machine& machine) {
  return planned(asked({spec}), machine);
}

std::string script(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    const Json json = step;
    for (const auto& [name, setting] : json.at("env").items()) {
      text += step.stage == Step::Stage::configure
                  ? fmt::format("{}={} ", name, setting.get<std::string>())
                  : "";
    }
    text +=
        fmt::format("{} {} {} {}\n", join(step.argv(), " "), step.path(), json.value("target", ""),
                    json.value("url", "") + json.value("content", "") +
                        join(json.value("instructions", Strings()), " "));
  }
  return text;
}

std::string alternatives(const Plan& plan) {
  std::string text;
  for (const auto& [summary, command] : plan.alternatives) {
    text += fmt::format("{}: {}\n", summary, command);
  }
  return text;
}

}  // namespace gpuready
