// What is probed: where a program would run, and what it would start with.
#pragma once

#include <chrono>
#include <string>

#include "model/platform.hpp"
#include "os/process.hpp"
#include "os/system.hpp"
#include "root/root.hpp"

namespace gpuready::root {

struct Target {
  const Root* root = &host();  // never null, and it outlives the target
  Platform platform;
  os::Variables variables;
  std::string working_folder = "/";

  [[nodiscard]] Target with(os::Variables others) const {
    return {root, platform, std::move(others), working_folder};
  }
  [[nodiscard]] std::string variable(const std::string& name) const {
    return os::value_of(variables, name);
  }
  [[nodiscard]] std::string absolute(const std::string& path) const;
  // Every executable of that name on PATH, in order.
  [[nodiscard]] Strings find_program(const std::string& name) const;
  // Off the host, no program starts.
  [[nodiscard]] os::Outcome run(const os::Command& command, std::chrono::milliseconds limit) const;
};

// This very process.
Target host_target();

}  // namespace gpuready::root
