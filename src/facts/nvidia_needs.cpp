#include "facts/nvidia_needs.hpp"

#include "base/regex.hpp"
#include "facts/sonames.hpp"
#include "python/requirement.hpp"

namespace gpuready::facts {

void describe_requirements(Build& build, const Strings& lines, const Version& python) {
  const auto environment = build.platform.markers(python);
  for (const auto& line : lines) {
    const auto requirement = python::Requirement::parse(line);
    if (!requirement) {
      continue;
    }
    const VersionRange range = requirement->versions.release_range().value_or(VersionRange());
    if (requirement->applies(environment)) {
      build.requirements[requirement->name].narrow(range);
    } else if (requirement->applies(environment, build.package->releases.cuda_extra)) {
      build.cuda_packages[requirement->name].narrow(range);
    }
  }
}

void set_nvidia_apart(Build& build) {
  for (const auto& [name, range] : build.requirements) {
    if (name.starts_with("nvidia-")) {
      build.cuda_packages[name] = range;
    }
  }
  std::erase_if(build.requirements, [](const auto& it) { return it.first.starts_with("nvidia-"); });
}

Version lower_bound(const VersionRange& range) {
  Version bound;
  for (const auto& clause : range.clauses()) {
    if (!clause.comparison.starts_with('<') && clause.comparison != "!=") {
      bound = std::max(bound, clause.version);
    }
  }
  return bound;
}

std::string package_for(const Build& build, const std::string& component) {
  const std::map<std::string, std::string> renamed{
      {"cudart", "cuda-runtime"}, {"cublasLt", "cublas"}, {"cupti", "cuda-cupti"},
      {"nvrtc", "cuda-nvrtc"},    {"nvToolsExt", "nvtx"}, {"ptxas", "cuda-nvcc"}};
  const auto other = renamed.find(component);
  const std::string stem = "nvidia-" + (other == renamed.end() ? lower(component) : other->second);
  for (const auto& [name, range] : build.cuda_packages) {
    if (name == stem || name.starts_with(stem + "-cu")) {
      return name;
    }
  }
  return "";
}

Version oldest_allowed(const Build& build, const std::string& component) {
  const auto found = build.cuda_packages.find(package_for(build, component));
  return found == build.cuda_packages.end() ? Version() : lower_bound(found->second);
}

void infer_cuda_from_requirements(Build& build, const Facts& facts) {
  const Version major(capture(build.variant, R"((\d+))"));
  const Version runtime = oldest_allowed(build, "cudart").series();
  build.has_cuda = true;
  build.cuda = runtime.known() ? runtime : Version(major.major(), 0);
  build.cudnn = oldest_allowed(build, "cudnn").series();
  for (const Package& package : facts.packages) {
    if (package.origin == Package::Origin::pip && !package.platform.is_windows() &&
        package.role == Package::Role::toolkit && package.cuda == major) {
      for (const auto& [soname, kernels] : package.libraries) {
        build.sonames.try_emplace(component_of(soname), soname);
      }
    }
  }
  build.sonames["cupti"] = "libcupti.so." + major.str();
  if (build.cudnn.known()) {
    build.sonames["cudnn"] = fmt::format("libcudnn.so.{}", build.cudnn.major());
  }
}

}  // namespace gpuready::facts
