#include "report/secret_variables.hpp"

#include <fmt/core.h>

#include "base/regex.hpp"
#include "base/secrets.hpp"

namespace gpuready::report {

namespace {

// Those in which a password may stand.
void for_each_text(auto& what, const auto& use) {
  if (auto* run = std::get_if<action::Run>(&what)) {
    std::ranges::for_each(run->argv, use);
    for (auto& [name, value] : run->env) {
      use(value);
    }
  } else if (auto* download = std::get_if<action::Download>(&what)) {
    use(download->url);
  } else if (auto* file = std::get_if<action::Write>(&what)) {
    use(file->content);
  } else if (auto* edit = std::get_if<action::Edit>(&what)) {
    use(edit->replacement);
  }
}

}  // namespace

Plan with_secret_variables(Plan plan) {
  Strings secrets;
  const auto variable_for = [&](const std::string& secret, const std::string& text) {
    const auto number = std::ranges::find(secrets, secret) - secrets.begin() + 1;
    const std::string name = fmt::format("GPUREADY_SECRET_{}", number);
    if (!has(secrets, secret)) {
      secrets.push_back(secret);
      const Strings parts = words(text);
      const auto address = std::ranges::find_if(parts, [&](const std::string& it) {
        return contains(it, secret) && without_secrets(it) != it;
      });
      plan.export_notes.push_back(fmt::format("Set {} to the password or token in {}", name,
                                              address == parts.end() ? text : *address));
    }
    return "${" + name + "}";
  };
  const auto replace = [&](std::string& text) {
    text = replace_secrets(text, [&](const std::string& it) { return variable_for(it, text); });
  };
  for (Step& step : plan.steps) {
    for_each_text(step.action, replace);
  }
  std::ranges::for_each(plan.pip_arguments, replace);
  std::ranges::for_each(plan.build.bazel_flags, replace);
  return plan;
}

Strings secret_variables_in(const Plan& plan) {
  Strings names;
  for (const Step& step : plan.steps) {
    for_each_text(step.action, [&](const std::string& text) {
      for (const auto& name : capture_all(text, kSecretReference)) {
        add_once(names, name);
      }
    });
  }
  return names;
}

}  // namespace gpuready::report
