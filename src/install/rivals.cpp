// Installed packages whose files a plan's own would overwrite, or that pip would take for them.
#include "base/path.hpp"
#include "base/regex.hpp"
#include "install/steps.hpp"

namespace gpuready::install {
namespace {

Strings installed_like(const Request& request, const std::string& pattern) {
  Strings names;
  for (const auto& [name, version] : request.installed) {
    if (matches(name, pattern)) {
      names.push_back(name);
    }
  }
  return names;
}

Strings rivals_of(const Candidate& candidate, const Order& order, const Request& request) {
  if (candidate.gpu_package()->name == kTensorFlow) {
    const Strings names =
        installed_like(request, "^(intel-)?(tensorflow|tf-nightly)(-(cpu|gpu|intel))?$");
    // pip would keep another build of the same version.
    return names == Strings{order.distribution} && !request.wheel ? Strings() : names;
  }
  if (candidate.gpu_package()->name == kJax) {
    Strings names = installed_like(request, R"(^jax-cuda\d+-(pjrt|plugin)$)");
    std::erase_if(names, [&](const std::string& it) {
      return contains(it, candidate.release().build.variant);
    });
    // JAX would go on taking CUDA 13's ptxas, whose packages have no number in their names.
    if (has(names, "jax-cuda13-plugin")) {
      append(names, installed_like(request, "^nvidia-(cuda-nvcc|nvvm)$"));
    }
    return names;
  }
  // To pip, 2.6.0+cpu is 2.6.0, and any torchvision of the right number will do.
  const auto torch = request.installed.find(kTorch);
  const bool same_index =
      torch == request.installed.end() || capture(torch->second.str(), R"(\+(.*))") ==
                                              (order.index.empty() ? "" : file_name(order.index));
  return same_index || (request.cpu && order.index.empty())
             ? Strings()
             : installed_like(request, "^torch(vision|audio)?$");
}

// These have a name for each CUDA and one folder for all, so removing one breaks the others.
Strings rival_libraries(const Candidate& candidate, const Request& request) {
  const Build& build = candidate.release().build;
  const bool from_pip =
      build.package->name == kTorch ||
      (candidate.cudnn != nullptr && candidate.cudnn->origin == facts::Package::Origin::pip);
  Strings all;
  for (const char* stem : {"cudnn", "nccl", "nvshmem", "cusparselt"}) {
    const Strings names = installed_like(request, fmt::format(R"(^nvidia-{}-cu\d+$)", stem));
    if (from_pip && !request.cpu && !names.empty() &&
        names != Strings{fmt::format("nvidia-{}-cu{}", stem, build.cuda.major())}) {
      append(all, names);
    }
  }
  return all;
}

}  // namespace

Strings rivals(const Choice& choice, const Order& order, const Request& request) {
  Strings names;
  for (const Candidate* framework : choice.candidate.all()) {
    append(names, rivals_of(*framework, order, request));
  }
  append(names, rival_libraries(choice.candidate, request));
  return names;
}

}  // namespace gpuready::install
