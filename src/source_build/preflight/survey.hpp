// Reads a tree of TensorFlow's source, and the programs that would build it.
#pragma once

#include <chrono>

#include "model/source_build.hpp"

namespace gpuready::source_build {

// What the pre-flight saw. Whatever it has not looked at yet is left empty.
struct Survey {
  std::optional<uint64_t> memory;
  std::optional<uint64_t> free_space;
  bool has_earlier_output = false;
  bool jobs_were_chosen = false;
  Strings missing_files;
  std::string compiler_cache;  // the program that the compiler really is
  std::string real_compiler;   // of the same name, further along PATH
  std::optional<Checkout> checkout;
  Version bazel;
  std::string bazel_problem;
  bool fatbinary_lacks_bin2c_path = false;
  Strings bazel_options;  // of the rc files that configure left, and of the command
};

Result<Checkout> read_checkout(const std::string& path);

// `name` is a path, or a name on PATH, where links to ccache are passed over.
Result<Component> read_compiler(const std::string& name, std::chrono::milliseconds limit);
Result<Component> read_bazel(const std::string& name, std::chrono::milliseconds limit);

// Before anything is installed.
Survey survey_machine(const BuildPlan& build, const BuildOptions& options);
// Once the tools and the source are in place. Bazel is asked as `environment` would start it.
Result<Survey> survey_tools(const BuildPlan& build,
                            const std::map<std::string, std::string>& environment);
Result<Survey> survey_configuration(const BuildPlan& build);

}  // namespace gpuready::source_build
