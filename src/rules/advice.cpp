#include "rules/advice.hpp"

#include "base/path.hpp"

namespace gpuready::rules {
namespace {

bool belongs_to(const Environment& environment, const std::string& path) {
  return is_inside(path, parent_path(environment.framework_path)) ||
         (environment.python.kind != "system" && is_inside(path, environment.python.prefix));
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
