#pragma once

#include <future>

#include "facts/facts.hpp"
#include "probe/python.hpp"

namespace gpuready::probe {

// Looks for ptxas and libdevice where this release would, in its order, in the background.
class XlaToolSearch {
 public:
  XlaToolSearch() = default;
  XlaToolSearch(const PythonReport& report, const facts::Facts& facts,
                std::chrono::milliseconds limit, const Environment& environment);

  // Waits for it.
  void add_to(Environment& environment) const;

 private:
  std::shared_future<Environment> searched_;
};

}  // namespace gpuready::probe
