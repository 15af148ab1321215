#include "model/gpu_package.hpp"

namespace gpuready {

GpuPackage::GpuPackage(Profile profile, PackageHooks hooks)
    : state_(std::make_shared<State>(State{std::move(profile), std::move(hooks)})) {}

const GpuPackage::State& GpuPackage::state() const {
  static const State none;
  return state_ != nullptr ? *state_ : none;
}

const Profile* GpuPackage::operator->() const {
  return &state().profile;
}

GpuPackage find_package(const GpuPackages& packages, std::string_view name) {
  const auto found =
      std::ranges::find_if(packages, [&](const GpuPackage& it) { return it->name == name; });
  return found == packages.end() ? GpuPackage() : *found;
}

}  // namespace gpuready
