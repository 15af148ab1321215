#include "packages/hooks.hpp"

namespace gpuready::packages {

facts::HooksByPackage hooks() {
  facts::HooksByPackage all;

  // Reading measured releases and logs.

  // Reading an installed copy.

  // Judging it.

  // Choosing a build.

  // Installing it.

  return all;
}

}  // namespace gpuready::packages
