#include <nlohmann/json.hpp>

#include "base/path.hpp"
#include "cli/commands.hpp"
#include "facts/described.hpp"
#include "os/files.hpp"
#include "os/terminal.hpp"

namespace gpuready::cli {
namespace {

// Windows' shells leave a star to the program.
Strings expanded(const Strings& arguments) {
  Strings paths;
  for (const auto& argument : arguments) {
    const std::string name = file_name(argument);
    const Strings found =
        kOnWindows && contains(name, "*")
            ? os::find_in_directory(parent_path(argument),
                                    "^\\Q" + replace_all(name, "*", "\\E.*\\Q") + "\\E$")
            : Strings();
    append(paths, found.empty() ? Strings{argument} : found);
  }
  return paths;
}

}  // namespace

Result<Exit> run_inspect(const Arguments& arguments, const facts::Facts& facts) {
  std::vector<Gpu> gpus;
  for (const auto& name : arguments.options.description.gpus) {
    TRY_ASSIGN(Gpu gpu, facts::describe_gpu(facts, name));
    gpus.push_back(std::move(gpu));
  }
  std::vector<binary::Binary> binaries;
  const Strings files = expanded(arguments.files);
  for (const auto& path : files) {
    auto found = binary::inspect(path);
    if (!found && files.size() == 1) {
      return fail("cannot read {}: {}", path, found.error().message);
    }
    // One bad file among many, as a shell pattern gives, must not hide the rest.
    append(binaries,
           found ? *found
                 : std::vector<binary::Binary>{{.path = path, .problem = found.error().message}});
  }
  os::print_out(arguments.json ? json_document(report::inspect_json(binaries, gpus))
                               : report::inspect_text(binaries, gpus, detail(arguments), colour()));
  Exit status = Exit::fine;
  for (const binary::Binary& binary : binaries) {
    if (!binary.problem.empty()) {
      return Exit::bad_input;
    }
    if (std::ranges::any_of(
            gpus, [&](const Gpu& gpu) { return report::code_in(binary, gpu) == Code::none; })) {
      status = Exit::error;
    }
  }
  return status;
}

}  // namespace gpuready::cli
