#include "probe/environment/kernel_reading.hpp"

#include "base/path.hpp"
#include "binary/inspect.hpp"

namespace gpuready::probe {
namespace {

bool is_for_cuda(const Environment& environment) {
  return environment.build && environment.build->has_cuda;
}

bool may_hold_kernels(const Library& library) {
  return library.state == Library::State::loaded && library.component != "driver";
}

}  // namespace

std::shared_future<Result<Kernels>> KernelReading::reading_of(const std::string& path,
                                                              Dispatch dispatch) {
  auto& reading = readings_[{path, dispatch}];
  if (!reading.valid()) {
    // With no launch policy, a limit on threads only makes it slower.
    reading = std::async([root = root_, path, dispatch] {
      return root->open(path).and_then(
          [&](const auto& file) { return binary::read_kernels(*file, dispatch); });
    });
  }
  return reading;
}

void KernelReading::start_own(const Strings& binaries) {
  for (const auto& path : binaries) {
    reading_of(path, Dispatch::every_fatbin);
  }
}

void KernelReading::start_libraries(const Environment& environment) {
  for (const Library& library : environment.libraries) {
    if (is_for_cuda(environment) && may_hold_kernels(library)) {
      reading_of(library.path, Dispatch::chosen_at_run_time);
    }
  }
}

void KernelReading::add_to(const Strings& own_binaries, Environment& environment) {
  if (!is_for_cuda(environment)) {
    return;
  }
  start_own(own_binaries);
  start_libraries(environment);
  for (Library& library : environment.libraries) {
    if (may_hold_kernels(library)) {
      // The loader needs no section table, so a library without a readable one may still work.
      library.kernels =
          reading_of(library.path, Dispatch::chosen_at_run_time).get().value_or(Kernels());
    }
  }
  for (const auto& path : own_binaries) {
    if (const auto kernels = reading_of(path, Dispatch::every_fatbin).get(); !kernels) {
      environment.problem = fmt::format("cannot read the kernels of {}: {}", normal_path(path),
                                        kernels.error().message);
    } else if (environment.build) {
      environment.build->kernels.add(*kernels);
    }
  }
}

}  // namespace gpuready::probe
