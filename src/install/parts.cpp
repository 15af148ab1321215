#include "install/parts.hpp"

#include "base/regex.hpp"
#include "facts/sonames.hpp"

namespace gpuready::install {
namespace {

using facts::Package;

std::string origin_of(const Package& package) {
  switch (package.origin) {
    case Package::Origin::pip:
      return "pip";
    case Package::Origin::conda:
      return "conda-forge";
    case Package::Origin::system:
      return "NVIDIA's repository";
    default:
      return package.path.empty() ? "NVIDIA's own download" : package.path;
  }
}

std::string python_origin(const Toolchain& chain) {
  switch (chain.maker) {
    case Toolchain::Maker::existing:
      return "already there";
    case Toolchain::Maker::conda:
      return "conda-forge";
    default:
      return chain.base_python.empty() ? "fetched by uv" : chain.base_python;
  }
}

std::string framework_origin(const Candidate& candidate, const Request& request) {
  const facts::Release& release = candidate.release();
  if (release.build.package->name == kTorch && !request.cpu) {
    return fmt::format("{}, {}", release.index.empty() ? "pip" : "PyTorch's own index",
                       release.build.variant);
  }
  if (!release.build.is_tensorflow()) {
    return request.cpu ? "pip" : "pip, " + release.build.variant;
  }
  if (request.wheel) {
    return request.wheel_path;
  }
  return std::string(request.nightly ? "pip, tf-nightly" : "pip") +
         (request.cpu ? ", CPU only" : "");
}

Version three_parts(const Version& version) {
  return version.size() > 3 ? Version(fmt::format("{}.{}", version.series(), version.part(2)))
                            : version;
}

}  // namespace

std::vector<Part> library_parts(const Candidate& candidate) {
  std::vector<Part> parts;
  for (const Package* package : candidate.toolkit) {
    if (std::ranges::any_of(package->libraries, [](const auto& library) {
          return facts::component_of(library.first) == "cudart";
        })) {
      parts.push_back({"cuda", package->version.series(), origin_of(*package)});
    }
  }
  for (const auto& [name, package] :
       {std::pair{"cudnn", candidate.cudnn}, std::pair{"tensorrt", candidate.tensorrt},
        std::pair{"nccl", candidate.nccl}}) {
    if (package != nullptr) {
      parts.push_back({name, three_parts(package->version), origin_of(*package)});
    }
  }
  if (candidate.ptxas) {
    parts.push_back({"ptxas", candidate.ptxas->version,
                     candidate.ptxas_package != nullptr ? origin_of(*candidate.ptxas_package)
                                                        : candidate.ptxas->path});
  }
  return parts;
}

std::vector<Part> parts_of(const Choice& choice, const Order& order, const Request& request) {
  std::vector<Part> parts;
  for (const Candidate* framework : choice.candidate.all()) {
    const bool is_cpu_wheel =
        request.cpu && framework->gpu_package()->name == kTorch && !order.index.empty();
    parts.push_back(
        {framework->gpu_package()->name, framework->version(),
         is_cpu_wheel ? "PyTorch's own index, cpu" : framework_origin(*framework, request)});
  }
  for (const auto& pin : order.pip) {
    if (const auto companion = match_groups(pin, R"(^(torchvision|torchaudio)[=<]=([\d.]+)$)");
        companion && std::ranges::count(parts, (*companion)[0], &Part::name) == 0) {
      parts.push_back({(*companion)[0], Version((*companion)[1]),
                       order.index.empty() ? "pip" : "PyTorch's own index"});
    }
  }
  parts.push_back({"python", choice.toolchain.python, python_origin(choice.toolchain)});
  for (const Candidate* framework : choice.candidate.all()) {
    std::vector<Part> own = library_parts(*framework);
    if (const Build& build = framework->release().build;
        build.package->name == kTorch && !request.cpu) {
      own.insert(own.begin(), {"cuda", build.cuda, "with PyTorch"});
    }
    for (Part& part : own) {
      if (std::ranges::count(parts, part.name, &Part::name) == 0) {
        parts.push_back(std::move(part));
      }
    }
  }
  return parts;
}

}  // namespace gpuready::install
