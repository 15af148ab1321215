#pragma once

#include <optional>
#include <string>

#include "facts/facts.hpp"
#include "model/source_build.hpp"
#include "resolve/pins.hpp"

namespace gpuready::resolve {

// A framework, as it was asked for.
struct PackageRequest {
  std::string framework = kTensorFlow;
  std::string spec = kTensorFlow;  // as it was typed; empty for one that is already installed
  VersionRange versions;
  std::string variant;
  Strings places;  // of the user's requirements that ask for it
  bool is_typed = false;
};

struct PinnedLibraries;

struct Request {
  PackageRequest first;
  std::vector<PackageRequest> others;  // that share its environment
  bool nightly = false;
  std::string wheel_path;
  std::optional<facts::Release> wheel;  // that file, measured
  Strings other_packages;               // typed, and given to pip as they are
  // These three are shared, since a search copies its request often.
  std::shared_ptr<const project::RequirementsFiles> files =
      std::make_shared<project::RequirementsFiles>();
  std::shared_ptr<const Pins> pins = std::make_shared<Pins>();  // of those packages and files
  std::shared_ptr<const PinnedLibraries> libraries;             // set by a Context
  std::map<std::string, VersionRange> other_limits;             // the pins, as ranges of releases
  Strings distributions;                                        // of TensorFlow, that they install
  std::string cpu_asked_at;      // the place of a pin that is a CPU build
  bool has_own_sources = false;  // an index in a requirements file, or constraints of the user's
  // What the frameworks that were chosen before it leave to this one.
  std::vector<const facts::Package*> fixed;
  std::vector<Version> pythons;         // empty for any
  std::string why_these_pythons;        // where the user's requirements are the reason
  std::vector<Version> python_patches;  // to fetch, in place of the latest of their series

  bool cpu = false;
  bool require_gpu = false;
  bool source = false;
  bool system = false;
  bool tensorrt = false;
  bool nccl = false;
  bool wants_alternatives = true;  // searching for them takes most of the time
  bool wants_one_list = false;     // an export, which has no steps to hold the tested versions

  std::string prefix;  // of a new environment
  std::optional<Python> existing;
  std::map<std::string, Version> installed;  // in the folder now
  std::string installer;                     // "pip" or "uv"; empty to choose
  std::optional<Ptxas> ptxas;                // the user's own
  std::vector<facts::Package> supplied;      // likewise
  std::string kernel_folder;                 // of the Jupyter kernel to register, if any
  BuildOptions building;
  // To repeat in alternatives.
  Strings machine_flags;
  Strings other_arguments;
  Strings supplied_flags;
  Strings place_flags;

  [[nodiscard]] const std::string& framework() const { return first.framework; }
  [[nodiscard]] std::string name() const { return framework_title(first.framework); }
  // Null for a package that the user's requirements do not name.
  [[nodiscard]] const Pin* pin(const std::string& package) const;
  // `first`, if that framework is not asked for.
  [[nodiscard]] const PackageRequest& wanted(const std::string& of_framework) const;
  // Such parts are for TensorFlow alone.
  [[nodiscard]] bool has_own_parts() const {
    return source || system || !wheel_path.empty() || !supplied_flags.empty();
  }
  [[nodiscard]] bool is_tensorflow_alone() const {
    return first.framework == kTensorFlow && others.empty();
  }
};

// By its name, or as a wheel file.
bool names_framework(const std::string& spec);

Result<project::Line> typed_line(const std::string& spec);

// `specs` name each framework once at most, and the files may name them too. The rest are installed
// along. Lines count if their markers hold in `environment`.
Result<Request> parse_specs(const Strings& specs, const project::RequirementsFiles& files = {},
                            const python::MarkerEnvironment& environment = {});

// TensorFlow comes first, then JAX.
void set_frameworks(std::map<std::string, PackageRequest> frameworks, Request& request);

// "cu126" for that index of PyTorch's, or a mirror of it; otherwise "".
std::string torch_variant_at(const std::string& source);

// The user's own command, as this request would be typed.
std::string command_for(const Request& request);
std::string build_command_for(const Request& request);

// A freeze of TensorFlow 2.12 lists jax, which that release requires. It is not wanted for the GPU.
void drop_mere_dependencies(Request& request, const facts::Facts& facts);

// Adds the installed frameworks whose CUDA libraries the plan would replace.
void keep_installed_frameworks(Request& request, const facts::Facts& facts);

// The same wish, for one of its frameworks alone.
Request for_framework(Request request, const PackageRequest& wanted);

// The same wish, for another release or for any.
Request for_release(Request request, const Version& release = {});

}  // namespace gpuready::resolve
