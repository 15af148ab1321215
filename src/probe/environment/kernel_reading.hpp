#pragma once

#include <future>

#include "model/environment.hpp"
#include "root/root.hpp"

namespace gpuready::probe {

// Reads the kernels of the build, and of each library that was found, in the background.
class KernelReading {
 public:
  explicit KernelReading(const root::Root& root) : root_(&root) {}

  // Either may be called as soon as the loader's choice is known.
  void start_own(const Strings& binaries);
  void start_libraries(const Environment& environment);

  // Reads the rest, and waits for all.
  void add_to(const Strings& own_binaries, Environment& environment);

 private:
  std::shared_future<Result<Kernels>> reading_of(const std::string& path, Dispatch dispatch);

  const root::Root* root_;
  std::map<std::pair<std::string, Dispatch>, std::shared_future<Result<Kernels>>> readings_;
};

}  // namespace gpuready::probe
