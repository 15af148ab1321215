// Everything that a source build works with, and where each thing lies.
#pragma once

#include "install/steps.hpp"
#include "resolve/build_tools.hpp"

namespace gpuready::source_build {

using resolve::Candidate;
using resolve::Context;
using resolve::Request;

inline constexpr const char* kCondaHost = "x86_64-conda-linux-gnu";

// A part of NVIDIA's as it will be on the disk.
struct PlacedPackage {
  facts::Package package;
  std::string root;  // empty if the build does not use it

  [[nodiscard]] std::string libraries() const;
  [[nodiscard]] std::string headers() const;
};

struct BuildLayout {
  BuildLayout(const Candidate& candidate, const SourceBuild& build, const Context& around);

  [[nodiscard]] std::string in_folder(std::string_view name) const;
  [[nodiscard]] std::string in_tools(std::string_view name) const;
  // Wherever cuDNN is, every release's configure finds it through this folder.
  [[nodiscard]] std::string cudnn_links() const;
  // The variables that every step gets.
  [[nodiscard]] std::map<std::string, std::string> environment() const;
  // With the method's answers for its environment.
  [[nodiscard]] Step step(Step::Stage stage, std::string why, Strings argv) const;
  [[nodiscard]] std::vector<const PlacedPackage*> parts() const;
  [[nodiscard]] bool uses_nvcc() const;

  const Context& context;
  const BuildOptions& options;
  SourceBuild source;
  Version version;
  Version python;
  resolve::Tool compiler;
  resolve::Tool bazel;
  std::string tree;
  PlacedPackage toolkit;
  PlacedPackage cudnn;
  PlacedPackage tensorrt;
  PlacedPackage nccl;
  int jobs = 0;
  facts::Method method;  // with its names filled in
};

// Each gives its steps in order.
std::vector<Step> tool_steps(const BuildLayout& layout);
std::vector<Step> part_steps(const BuildLayout& layout);
std::vector<Step> tree_steps(const BuildLayout& layout);
std::vector<Step> preflight_steps(const BuildLayout& layout);
std::vector<Step> bazel_steps(const BuildLayout& layout);

Strings bazel_start(const BuildLayout& layout);
Strings bazel_flags(const BuildLayout& layout);
std::string wheel_folder(const BuildLayout& layout);

// "86" for 8.6
std::string arch_of(const Version& capability);

}  // namespace gpuready::source_build
