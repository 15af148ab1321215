#include "workflow/windows_repair.hpp"

#include "base/path.hpp"
#include "install/steps.hpp"
#include "os/files.hpp"
#include "rules/windows.hpp"

namespace gpuready::workflow {
namespace {

bool suits(const Ptxas& ptxas, const rules::Stack& stack) {
  return ptxas.version.major() == stack.build.cuda.major() &&
         rules::driver_runs(stack.machine.driver, ptxas.version) &&
         std::ranges::all_of(stack.machine.gpus, [&](const Gpu& gpu) {
           return has(ptxas.targets, gpu.capability) ||
                  gpu.capability < stack.behaviour.lowest_listed;
         });
}

std::optional<XlaTool> source_of(const rules::Stack& stack, bool is_ptxas) {
  for (const Ptxas& ptxas : stack.environment.other_ptxas) {
    if (is_ptxas && suits(ptxas, stack)) {
      return XlaTool{ptxas};
    }
  }
  for (const facts::Package& package : stack.facts.packages) {
    const Ptxas file{join_path(stack.environment.python.site_packages,
                               is_ptxas ? package.ptxas : package.libdevice),
                     package.version, package.ptxas_targets};
    if (package.platform.is_windows() && package.role == facts::Package::Role::ptxas &&
        (!is_ptxas || suits(file, stack))) {
      return XlaTool{file, package.name + "==" + package.version.str()};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Step> dll_folders_repair(const rules::Stack& stack) {
  std::map<std::string_view, Strings> added;
  for (const Library& library : stack.environment.libraries) {
    const LibraryCopy* copy = rules::copy_off_path(stack, library);
    // The start-up file knows the environment's own folders. Only the release's own toolkit may
    // come before what loads now.
    if (copy != nullptr && !is_inside(copy->path, stack.environment.python.prefix)) {
      add_once(
          added[is_inside(copy->path, stack.build.toolkit_path) ? kDllFolders : kLastDllFolders],
          parent_path(copy->path));
    }
  }
  std::vector<Step> steps;
  for (auto& [name, folders] : added) {
    const std::string list = join_path(stack.environment.python.prefix, name);
    for (const auto& earlier : split(os::read_text_or_empty(list), '\n')) {
      add_once(folders, std::string(trim(earlier)));
    }
    std::erase(folders, "");
    steps.push_back(install::dll_folders_step(list, folders));
  }
  return steps;
}

std::optional<XlaTool> xla_tool_for(const rules::Stack& stack, const std::string& subject) {
  const bool is_ptxas = subject == "ptxas";
  auto tool = source_of(stack, is_ptxas);
  if (tool) {
    tool->copy = {.why = is_ptxas ? fmt::format("Give XLA, {}'s compiler, its assembler: ptxas {}",
                                                stack.build.name(), tool->file.version)
                                  : "Give XLA its maths library, libdevice",
                  .action = action::Copy{
                      fmt::format("{}/{}/{}", stack.environment.python.prefix, kPrivateCudaRoot,
                                  is_ptxas ? "bin/ptxas.exe" : "nvvm/libdevice/libdevice.10.bc"),
                      tool->file.path}};
  }
  return tool;
}

}  // namespace gpuready::workflow
