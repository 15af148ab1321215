// The contents of data/, which docs/contributing/facts.md describes.
#pragma once

#include <memory>
#include <mutex>

#include "facts/building.hpp"
#include "facts/platforms.hpp"
#include "facts/releases.hpp"
#include "model/machine.hpp"
#include "python/names.hpp"

namespace gpuready::facts {

// From this CUDA on, a program runs on any driver of its own major release.
inline constexpr int kFirstMinorCompatibleCuda = 11;

// All but TensorFlow's for Linux.
struct OtherWheels {
  // By framework and whether for Windows; newest first, and the package index's own before others.
  std::map<std::pair<std::string, bool>, std::vector<Release>> releases;
  std::vector<Package> pinned_packages;  // that only PyTorch's wheels ask for
  std::string torch_index;               // a variant's name is added to it

  [[nodiscard]] std::vector<const Package*> pinned_by(const Build& build,
                                                      const std::vector<Package>& shared) const;
};

struct Dependencies;

using HooksByPackage = std::map<std::string, PackageHooks>;

struct Facts {
  GpuPackages gpu_packages;  // in their order
  std::vector<Architecture> architectures;
  std::vector<GpuModel> gpus;
  Version oldest_wsl_gpu;
  int oldest_wsl_driver = 0;
  std::string windows_drivers;  // the address of NVIDIA's
  std::string visual_cpp;       // and of Microsoft's runtime
  Strings misnamed_ids;         // known by id, but never chosen by name
  std::vector<std::pair<std::string, std::string>> other_names;  // a PCI id, and the driver's name
  std::vector<int> branches;                                     // oldest first
  std::vector<DriverBranch> installables;                        // oldest first
  std::vector<System> systems;
  std::string repositories;       // the address of NVIDIA's
  std::string keyring;            // the package in each that adds it to apt
  std::vector<Toolkit> toolkits;  // oldest first
  std::vector<CudnnLayout> cudnn_layouts;
  std::vector<Package> packages;  // newest first
  std::vector<BehaviourRow> behaviours;
  std::vector<Companion> companions;
  std::vector<KnownFault> faults;
  std::vector<Release> releases;  // of TensorFlow for Linux, newest first

  // These give null, or an unknown version, for what the facts do not cover.
  [[nodiscard]] GpuPackage gpu_package(std::string_view name) const {
    return find_package(gpu_packages, name);
  }
  [[nodiscard]] const Architecture* architecture(const Version& capability) const;
  [[nodiscard]] const GpuModel* gpu(std::string_view pci_id) const;
  [[nodiscard]] const System* system(const Host& host) const;
  [[nodiscard]] const Release* release(
      const Build& build) const;  // of its version, CUDA and system
  // The last known patch of this build's minor release, if the build is a later one.
  [[nodiscard]] Version patch_before(const Build& build) const;
  [[nodiscard]] const Release* release_or_stand_in(Build build) const;  // of that patch, if need be
  // It is such a patch, or later than every release.
  [[nodiscard]] bool predate(const Build& build) const;
  [[nodiscard]] const Recipe* recipe(const Version& release) const;
  [[nodiscard]] const CudnnLayout* cudnn_layout(int major) const;
  [[nodiscard]] const Toolkit* toolkit(const Version& cuda) const;
  [[nodiscard]] const Toolkit* first_toolkit_with_ptx(const Version& ptx) const;
  [[nodiscard]] Version cuda_of_driver(const Version& driver, const Host& host = {}) const;
  // The oldest driver on which a program built with this CUDA runs.
  [[nodiscard]] Version driver_for_cuda(const Version& cuda, const Host& host = {}) const;

  // Windows' drivers carry numbers a little above their branch's: 475.14 is of 470.
  [[nodiscard]] int branch_of(const Version& driver) const;
  // A GPU newer than the facts is taken to need what the newest known one does.
  [[nodiscard]] DriverSupport drivers_of(const Gpu& card) const;
  [[nodiscard]] DriverChoice driver_for(const Machine& machine) const;
  [[nodiscard]] std::vector<Version> targets_of(const Toolkit& toolkit) const;
  [[nodiscard]] const std::vector<Release>& releases_of(const std::string& framework,
                                                        Platform platform) const;
  // Those that a release of PyTorch pins, as far as they were measured.
  [[nodiscard]] std::vector<const Package*> pinned_by(const Build& build) const;
  [[nodiscard]] Behaviour behaviour(const Build& build) const;
  // These take longer to read than all the rest, so that waits for their first use.
  [[nodiscard]] const Building& building() const;
  [[nodiscard]] const OtherWheels& other_wheels() const;
  [[nodiscard]] const std::vector<TestedSet>& tested_sets() const;
  [[nodiscard]] const Dependencies& dependencies() const;

 private:
  template <typename Part>
  struct Deferred {
    std::once_flag once;
    Part part;
  };
  std::shared_ptr<Deferred<Building>> building_ = std::make_shared<Deferred<Building>>();
  std::shared_ptr<Deferred<OtherWheels>> wheels_ = std::make_shared<Deferred<OtherWheels>>();
  std::shared_ptr<Deferred<std::vector<TestedSet>>> tested_ =
      std::make_shared<Deferred<std::vector<TestedSet>>>();
  // Its type is needed by few, so it is made by `load`.
  std::shared_ptr<Deferred<Dependencies>> dependencies_;

  friend Result<Facts> load(const HooksByPackage& hooks, const std::string& directory);
};

// A file in `directory`, if that is given, replaces the embedded one of the same name.
Result<Facts> load(const HooksByPackage& hooks, const std::string& directory = "");

}  // namespace gpuready::facts
