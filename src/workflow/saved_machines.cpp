#include "workflow/saved_machines.hpp"

#include <set>

#include "base/encoding.hpp"
#include "base/path.hpp"
#include "os/files.hpp"

namespace gpuready::workflow {
namespace {

Result<Strings> files_named(const Strings& paths) {
  Strings files;
  for (const auto& path : paths) {
    const Strings found =
        os::is_directory(path) ? os::find_in_directory(path, R"(\.json$)") : Strings{path};
    if (found.empty()) {
      return fail("{} holds no .json file of a saved machine", path);
    }
    append(files, found);
  }
  return files;
}

// Of those that share a name, the last stays.
void drop_replaced(std::vector<Machine>& machines) {
  std::set<std::string> seen;
  std::ranges::reverse(machines);
  std::erase_if(machines, [&](const Machine& it) { return !seen.insert(it.names.front()).second; });
  std::ranges::reverse(machines);
}

Result<> leave_out(const Strings& names, const std::set<std::string>& probed, Gathering& all) {
  const std::set<std::string> unwanted(names.begin(), names.end());
  for (const auto& name : unwanted) {
    if (all.unreachable.erase(name) == 0 && !probed.contains(name)) {
      return fail("--without: no saved machine is named '{}'", name);
    }
  }
  std::erase_if(all.machines,
                [&](const Machine& it) { return unwanted.contains(it.names.front()); });
  return {};
}

}  // namespace

Result<Gathering> read_saved_machines(const Description& description, const GpuPackages& packages,
                                      Environments environments) {
  TRY_ASSIGN(const Strings files, files_named(description.machine_files));
  Gathering all;
  std::set<std::string> names;
  for (const auto& path : files) {
    TRY_ASSIGN(const std::string text, os::read_file(path));
    auto saved = parse_machines(decoded_text(text), packages, environments);
    if (!saved) {
      return fail("cannot use {} as a saved machine: {}", path, saved.error().message);
    }
    all.unreachable.merge(saved->unreachable);
    for (Machine& machine : saved->machines) {
      if (machine.names.empty()) {
        const std::string name =
            file_name(path.ends_with(".json") ? path.substr(0, path.size() - 5) : path);
        machine.names = {names.contains(name) ? path : name};
      }
      names.insert(machine.names.front());
      all.machines.push_back(std::move(machine));
    }
  }
  drop_replaced(all.machines);
  // A later file may have reached it.
  std::erase_if(all.unreachable, [&](const auto& it) { return names.contains(it.first); });
  TRY(leave_out(description.without, names, all));
  if (all.machines.empty()) {
    return fail("--machine gives no machine that was probed");
  }
  return all;
}

}  // namespace gpuready::workflow
