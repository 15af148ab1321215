#include "rules/advice.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/shell.hpp"
#include "distro/driver.hpp"
#include "facts/nvidia_needs.hpp"
#include "facts/tensorflow.hpp"
#include "python/names.hpp"

namespace gpuready::rules {
namespace {

bool belongs_to(const Environment& environment, const std::string& path) {
  return is_inside(path, parent_path(environment.framework_path)) ||
         (environment.python.kind != "system" && is_inside(path, environment.python.prefix));
}

// conda's builds have the same numbers, and name none of pip's packages.
std::string spec_of_variant(const Build& build, const facts::Release& release) {
  const std::string version = without_label(build.version.str());
  if (!build.has_cuda) {
    return fmt::format("{}=={}", build.package->name, version);
  }
  if (build.package->name == kJax) {
    return fmt::format("jax[{}]=={}", build.variant, version);
  }
  if (version != build.version.str()) {
    return "torch==" + build.version.str();
  }
  return release.index.empty() && build.cuda_packages.empty() == release.build.cuda_packages.empty()
             ? "torch==" + version
             : "";
}

// For pip, where the version's label names one of PyTorch's own indexes.
Strings index_arguments(const Version& version, const facts::Facts& facts) {
  const std::string label = capture(version.str(), R"(\+(cu\d+|cpu)$)");
  return label.empty()
             ? Strings()
             : Strings{fmt::format("--index-url={}{}", facts.other_wheels().torch_index, label)};
}

}  // namespace

std::string gpu_title(const Gpu& gpu) {
  return gpuready::gpu_title(gpu.name, gpu.capability);
}

std::string driver_title(const Driver& driver) {
  return fmt::format("{}{}",
                     driver.version.known() ? "driver " + driver.version.str() : "the driver",
                     driver.cuda.known() ? " (CUDA " + driver.cuda.str() + ")" : "");
}

std::string library_origin(const Library& library) {
  return fmt::format("{}{}{}", library.path.empty() ? library.soname : library.path,
                     library.version.known() ? " (" + library.version.str() + ")" : "",
                     library.found_by.empty() || library.found_by == "path"
                         ? ""
                         : ", found through " + library.found_by);
}

Cause cause_of_no_code(const Kernels& kernels, const Gpu& gpu) {
  // A library that is linked in may reach further back than the framework's own kernels.
  const Coverage coverage = kernels.needed_coverage(gpu.capability);
  return coverage.for_later_gpus * 2 > coverage.none ? Cause::gpu_too_old_for_build
                                                     : Cause::gpu_too_new_for_build;
}

Strings install_driver(const Machine& machine, const facts::Facts& facts, const Version& at_least,
                       const std::string& framework) {
  const facts::DriverChoice choice = facts.driver_for(machine);
  if (choice.capped && choice.newest_branch < facts.branch_of(at_least)) {
    return {fmt::format(
                "No driver that new supports this GPU: its last is {}. Choose an older release:",
                choice.newest_branch),
            "$ " + setup_elsewhere(framework)};
  }
  const distro::DriverOffer offer =
      distro::choose_driver(machine, facts, facts.branch_of(at_least));
  Strings fix;
  if (at_least.known() && !machine.host.has_kernel_module()) {
    fix.push_back(fmt::format("It takes Windows driver {} or later.", at_least));
  }
  for (const Step& step : distro::driver_steps(offer, machine, facts, "", false)) {
    if (const auto* manual = step.as<action::Manual>()) {
      fix.push_back(step.why + ".");
      append(fix, manual->instructions);
      continue;
    }
    if (fix.empty()) {
      fix.push_back(fmt::format("Install {}:", distro::driver_name(offer, machine)));
    }
    fix.push_back("$ " + shell_command(command_by_hand(step)));
  }
  if (auto reboot = distro::reboot_step(machine, facts)) {
    fix.emplace_back("Then reboot.");
    append(fix, reboot->get<action::Manual>().instructions);
  }
  return fix;
}

std::string pip_install(const Environment& environment, const Strings& arguments) {
  const Python& python = environment.python;
  Strings argv = python.has_pip ? Strings{python.path, "-m", "pip", "install"}
                                : Strings{"uv", "pip", "install", "--python", python.path};
  append(argv, arguments);
  return "$ " + shell_command(argv);
}

std::string spec_of(const Build& build, const facts::Facts& facts) {
  if (build.self_built && build.has_cuda) {
    return build.wheel_file;
  }
  const facts::Release* release = facts.release_or_stand_in(build);
  if (release != nullptr && !build.is_tensorflow()) {
    return spec_of_variant(build, *release);
  }
  if (release == nullptr || (build.has_cuda && release->build.cuda != build.cuda)) {
    return "";
  }
  const bool exact = has(release->patches, build.version) || facts.patch_before(build).known();
  return "tensorflow==" + without_label((exact ? build.version : build.version.series()).str());
}

std::string setup_here(const Stack& stack) {
  const Build& build = stack.build;
  const std::string spec = spec_of(build, stack.facts);
  if (spec.empty() && build.has_cuda && !build.is_tensorflow()) {
    return fmt::format("Reinstall {} and NVIDIA's packages the way that they were installed.",
                       build.name());
  }
  if (spec.empty() && build.has_cuda) {
    return fmt::format("Install CUDA {}, with its ptxas and cuDNN {}, where this build looks.",
                       build.cuda.series(), build.cudnn);
  }
  Strings argv{"gpuready", "setup", spec.empty() ? build.package->name : spec};
  if (const Python& python = stack.environment.python; !python.externally_managed) {
    append(argv, {"--python", python.path});
  }
  if (stack.machine.gpus.empty() && build.has_cuda && !stack.environment.made_for_cpu) {
    argv.emplace_back("--require-gpu");
  }
  return "$ " + shell_command(argv);
}

std::string fix_here(const Stack& stack, const Strings& flags) {
  Strings argv{"gpuready", "fix", "--python", stack.environment.python.path};
  append(argv, flags);
  return "$ " + shell_command(argv);
}

std::string setup_elsewhere(const std::string& framework) {
  return fmt::format("gpuready setup {} --prefix new-env",
                     framework.empty() ? kTensorFlow : framework);
}

std::string setup_together(const Stack& stack, const std::string& other) {
  return "$ " + shell_command({"gpuready", "setup", stack.build.package->name, other, "--python",
                               stack.environment.python.path});
}

Strings reinstall_framework(const Stack& stack) {
  const Build& build = stack.build;
  if (build.self_built && build.wheel_file.empty()) {
    return {"Reinstall the wheel that this was built as. The published one is another build."};
  }
  Strings arguments{
      "--force-reinstall", "--no-deps",
      build.self_built ? build.wheel_file : build.distribution + "==" + build.version.str()};
  if (build.package->name == kTorch) {
    append(arguments, index_arguments(build.version, stack.facts));
  }
  for (const auto& [name, version] : stack.environment.packages) {
    if (build.package->name == kJax && matches(name, R"(^jax(lib|-cuda\d+-(pjrt|plugin))$)")) {
      arguments.push_back(fmt::format("{}=={}", name, version));
    }
  }
  return {pip_install(stack.environment, arguments)};
}

std::string reinstall_companion(const Stack& stack, const BrokenCompanion& companion) {
  Strings arguments{"--force-reinstall", "--no-deps",
                    companion.name + "==" + companion.version.str()};
  append(arguments, index_arguments(companion.version, stack.facts));
  return pip_install(stack.environment, arguments);
}

std::string installed_pin(const Stack& stack, const std::string& soname) {
  if (const auto own = stack.environment.packages.find(
          facts::package_for(stack.build, facts::component_of(soname)));
      own != stack.environment.packages.end()) {
    return own->first + "==" + own->second.str();
  }
  for (const facts::Package& package : stack.facts.packages) {
    if (const auto installed = stack.environment.packages.find(package.name);
        installed != stack.environment.packages.end() && package.libraries.contains(soname)) {
      return package.name + "==" + installed->second.str();
    }
  }
  return "";
}

Strings reinstall(const Stack& stack, const Library& library) {
  const Environment& environment = stack.environment;
  if (library.component.empty()) {
    const bool own = matches(library.soname, "tensorflow|torch|^lib(c10|shm)|^_C\\.|^xla_") ||
                     is_inside(library.path, environment.framework_path);
    return own ? reinstall_framework(stack)
               : Strings{"Install, or reinstall, the package that provides it."};
  }
  if (stack.build.package->name == kTorch && is_inside(library.path, environment.framework_path)) {
    return reinstall_framework(stack);
  }
  if (library.path.empty() || contains(library.path, "/nvidia/")) {
    if (const std::string pin = installed_pin(stack, library.soname); !pin.empty()) {
      return {pip_install(environment, {"--force-reinstall", "--no-deps", pin})};
    }
  }
  if (library.path.empty()) {
    return {setup_here(stack)};
  }
  return {fmt::format("Reinstall the package that {} came from.", library.path)};
}

const LibraryCopy* own_copy(const Stack& stack, const Library& library) {
  const auto found = std::ranges::find_if(library.other_copies, [&](const LibraryCopy& copy) {
    return belongs_to(stack.environment, copy.path);
  });
  return found == library.other_copies.end() ? nullptr : &*found;
}

const LibraryCopy* hidden_copy(const Stack& stack, const Library& library) {
  return library.path.empty() || belongs_to(stack.environment, library.path)
             ? nullptr
             : own_copy(stack, library);
}

Strings unshadow(const Environment& environment, const std::string& path, const std::string& rule) {
  const auto setting = environment.variables.find(rule);
  if (rule == "LD_PRELOAD") {
    return {"$ unset LD_PRELOAD"};
  }
  if (rule == "PATH") {
    return {
        fmt::format("Take {} off PATH, or move it behind the right folder.", parent_path(path))};
  }
  if (facts::is_dll(path)) {
    return {fmt::format("Remove {}. Windows searches {} before PATH.", path, rule)};
  }
  if (rule != "LD_LIBRARY_PATH" || setting == environment.variables.end()) {
    return {fmt::format("Remove {}, or take its folder out of the loader's {}.", path, rule)};
  }
  Strings rest = split(setting->second, ':');
  std::erase_if(rest, [&](const std::string& folder) {
    return folder.empty() || normal_path(folder) == parent_path(path);
  });
  return {fmt::format("Take {} out of LD_LIBRARY_PATH, also wherever your shell sets it:",
                      parent_path(path)),
          rest.empty() ? "$ unset LD_LIBRARY_PATH"
                       : "$ export LD_LIBRARY_PATH=" + shell_quote(join(rest, ":"))};
}

Finding about_library(const Stack& stack, const Library& library, Finding finding) {
  finding.subject = library.soname;
  finding.evidence.insert(finding.evidence.begin(), library_origin(library));
  if (const LibraryCopy* copy = hidden_copy(stack, library);
      copy != nullptr && (!copy->version.known() || copy->version != library.version ||
                          library.state != Library::State::loaded)) {
    finding.cause = Cause::library_shadowed;
    finding.summary += " It hides this environment's own copy.";
    finding.evidence.push_back("hidden: " +
                               library_origin({.path = copy->path, .version = copy->version}));
    finding.fix = unshadow(stack.environment, library.path, library.found_by);
  }
  return finding;
}

}  // namespace gpuready::rules
