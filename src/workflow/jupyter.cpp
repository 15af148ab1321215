#include "workflow/jupyter.hpp"

#include <nlohmann/json.hpp>

#include "base/path.hpp"
#include "base/regex.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "probe/environment/interpreter.hpp"

namespace gpuready::workflow {
namespace {

Result<std::string> kernels_folder() {
  const os::Variables variables = os::environment();
  for (const auto& [variable, rest] :
       {std::pair{"JUPYTER_DATA_DIR", ""},
        std::pair{kOnWindows ? "APPDATA" : "XDG_DATA_HOME", "/jupyter"},
        std::pair{"HOME", "/.local/share/jupyter"}}) {
    if (const std::string base = os::value_of(variables, variable); !base.empty()) {
      return os::absolute_path(fmt::format("{}{}/kernels", base, rest));
    }
  }
  return fail("HOME is not set, so there is no place for a Jupyter kernel");
}

nlohmann::json read_kernel(const std::string& file) {
  return nlohmann::json::parse(os::read_text_or_empty(file), nullptr, false);
}

// Whatever cannot be read as this environment's kernel is someone else's.
bool is_taken(const std::string& folder, const std::string& prefix) {
  const std::string file = join_path(folder, "kernel.json");
  if (!os::exists(file) && !os::link_target(file)) {
    return false;
  }
  const nlohmann::json kernel = read_kernel(file);
  const nlohmann::json::json_pointer program("/argv/0");
  if (!kernel.contains(program) || !kernel.at(program).is_string()) {
    return true;
  }
  const std::string home = parent_path(join_path("", kernel.at(program).get<std::string>()));
  return std::ranges::none_of(probe::interpreters_in(prefix), [&](const std::string& python) {
    return same_path(os::real_path(home), os::real_path(parent_path(python)));
  });
}

std::string kernel_name_of(const std::string& folder) {
  return lower(join(capture_all(file_name(folder), R"(([A-Za-z0-9_][\w.-]*))"), "-"));
}

}  // namespace

Result<std::string> kernel_folder(const std::string& name, const std::string& prefix) {
  const std::string wanted = name.empty() ? kernel_name_of(prefix) : lower(name);
  if (!matches(wanted, R"(^\w[\w.-]*$)")) {
    return fail(
        "a Jupyter kernel's name may hold letters, digits and ._- alone; give one with "
        "--jupyter-name");
  }
  TRY_ASSIGN(const std::string kernels, kernels_folder());
  if (!is_taken(join_path(kernels, wanted), prefix)) {
    return join_path(kernels, wanted);
  }
  if (!name.empty()) {
    return fail(
        "the Jupyter kernel {0} belongs to another environment ({1}). Choose another "
        "--jupyter-name, or remove it with: jupyter kernelspec remove {0}",
        wanted, join_path(kernels, wanted));
  }
  // Most environments have one of a few names, and their projects tell them apart.
  const std::string project = kernel_name_of(parent_path(prefix));
  const std::string stem = join_path(kernels, project.empty() ? wanted : project + "-" + wanted);
  std::string folder = stem;
  for (int number = 2; is_taken(folder, prefix); ++number) {
    folder = fmt::format("{}-{}", stem, number);
  }
  return folder;
}

bool is_customised_kernel(const std::string& file) {
  const nlohmann::json kernel = read_kernel(file);
  constexpr size_t kOurFields = 3;
  constexpr size_t kOurArguments = 5;
  return kernel.is_object() &&
         (kernel.size() != kOurFields ||
          kernel.value("argv", nlohmann::json()).size() != kOurArguments ||
          !matches(kernel.value("display_name", nlohmann::json()).dump(), R"( [\d.]+ \(.*\).$)"));
}

}  // namespace gpuready::workflow
