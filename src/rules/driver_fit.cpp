// Whether the driver's version and kind of module suit each GPU.

#include "rules/advice.hpp"

namespace gpuready::rules {
namespace {

std::optional<Finding> misfit(const Machine& machine, const Gpu& gpu, const facts::Facts& facts) {
  const Driver& driver = machine.driver;
  if (!driver.version.known() || !gpu.capability.known()) {
    return std::nullopt;
  }
  const facts::DriverSupport support = facts.drivers_of(gpu);
  const int branch = facts.branch_of(driver.version);
  if (branch < support.first_branch) {
    return Finding{.cause = Cause::driver_too_old,
                   .summary = fmt::format("Driver {} predates the {}, which needs {} or later.",
                                          driver.version, gpu_title(gpu), support.first_branch)};
  }
  if (machine.host.wsl && branch < facts.oldest_wsl_driver) {
    return Finding{
        .cause = Cause::driver_too_old,
        .summary = fmt::format("Driver {} predates CUDA under WSL2, which needs {} or later.",
                               driver.version, facts.oldest_wsl_driver)};
  }
  if (support.last_branch != 0 && branch > support.last_branch) {
    return Finding{.cause = Cause::driver_unsuited_to_gpu,
                   .summary = fmt::format("Driver {} has dropped the {}: its last branch is {}.",
                                          driver.version, gpu_title(gpu), support.last_branch)};
  }
  if ((driver.module_version.known() || driver.described) && machine.host.has_kernel_module() &&
      support.open_module == (driver.module_is_open ? "unsupported" : "required")) {
    return Finding{.cause = Cause::driver_unsuited_to_gpu,
                   .summary = fmt::format("The {} {} NVIDIA's open kernel module.", gpu_title(gpu),
                                          driver.module_is_open ? "cannot use" : "needs")};
  }
  return std::nullopt;
}

}  // namespace

bool driver_runs(const Driver& driver, const Version& cuda) {
  if (!driver.cuda.known() || !cuda.known()) {
    return true;
  }
  return cuda.major() >= facts::kFirstMinorCompatibleCuda ? driver.cuda.major() >= cuda.major()
                                                          : driver.cuda >= cuda.series();
}

void judge_driver_fit(const Machine& machine, const facts::Facts& facts, Findings& findings) {
  for (size_t index = 0; index < machine.gpus.size(); ++index) {
    const Gpu& gpu = machine.gpus[index];
    if (gpu.source == "driver") {  // that it answered settles the matter
      continue;
    }
    auto finding = misfit(machine, gpu, facts);
    if (!finding && gpu.source == "pci" && driver_works(machine.driver)) {
      finding =
          Finding{.cause = gpu.kernel_driver == "nouveau" ? Cause::nouveau_conflict
                                                          : Cause::driver_not_loaded,
                  .summary = fmt::format("NVIDIA's driver does not run the {}.", gpu_title(gpu))};
    }
    if (finding) {
      finding->subject = "driver";
      const facts::DriverChoice choice = facts.driver_for(machine);
      finding->needs_new_driver = !has(choice.left_out, gpu.capability);
      if (!finding->needs_new_driver && choice.needs_open_module &&
          facts.drivers_of(gpu).open_module == "unsupported") {
        finding->evidence = {
            "the newer card needs NVIDIA's open kernel module, which this one cannot use"};
      }
      finding->fix = finding->needs_new_driver ? install_driver(machine, facts)
                                               : Remedies{
                                                     "No driver serves both this card and the "
                                                     "newer one, so use it in another machine."};
      finding->gpu = index;
      finding->keeps_gpu_unlisted = true;
      findings.push_back(std::move(*finding));
    }
  }
}

}  // namespace gpuready::rules
