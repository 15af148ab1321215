#include "facts/nvidia_needs.hpp"
#include "facts/readers.hpp"
#include "facts/tensorflow.hpp"

namespace gpuready::facts {
namespace {

Release read_wheel(Row& row, const char* framework, const Facts& facts) {
  row.require({"version", "pythons", "fatbins", "source"});
  Release release{.build = {.package = facts.gpu_package(framework),
                            .distribution = framework,
                            .version = row.version("version"),
                            .pythons = row.versions("pythons"),
                            .glibc = row.version("glibc")},
                  .patches = row.versions("patches"),
                  .sizes = sizes_in(row),
                  .cpu_distribution = framework};
  Build& build = release.build;
  read_requirements_and_kernels(row, facts, release);
  set_nvidia_apart(build);
  for (const auto& [name, range] : release.behaviour.works_with) {
    if (build.cuda_packages.contains(name)) {
      build.cuda_packages[name].narrow(range);
    }
  }
  return release;
}

void set_torch_cuda(Build& build, const Version& cuda) {
  build.has_cuda = true;
  build.cuda = cuda;
  build.variant = fmt::format("cu{}{}", cuda.major(), cuda.minor());
}

// On Windows, the package index's own wheels are for the CPU.
void keep(std::vector<Release> releases, Row& file, OtherWheels& wheels) {
  if (releases.empty()) {
    file.reject("it lists no release");
  }
  std::ranges::sort(releases, std::greater(),
                    [](const Release& it) { return std::pair(it.build.version, it.build.cuda); });
  const std::string framework = releases.front().build.package->name;
  std::vector<Release>& windows = wheels.releases[{framework, true}];
  for (const Release& release : releases) {
    if (windows.empty() || windows.back().build.version != release.build.version) {
      Release& plain = windows.emplace_back(release);
      plain.build = {.package = release.build.package,
                     .distribution = framework,
                     .version = release.build.version,
                     .pythons = release.build.pythons,
                     .platform = kWindows,
                     .requirements = release.build.requirements};
      plain.cpu_sizes = {};
    }
  }
  wheels.releases[{framework, false}] = std::move(releases);
}

}  // namespace

void read_torch_releases(Row& file, const Facts& facts, OtherWheels& wheels) {
  std::vector<Release> releases;
  file.each("release", [&](Row& row) {
    row.require({"cuda"});
    Release& release = releases.emplace_back(read_wheel(row, kTorch, facts));
    Build& build = release.build;
    set_torch_cuda(build, row.version("cuda"));
    build.cudnn = row.version("cudnn");
    if (!build.cudnn.known()) {
      build.cudnn = oldest_allowed(build, "cudnn").series();
    }
    for (const Package* package : wheels.pinned_by(build, facts.packages)) {
      release.sizes.download += package->sizes.download;
      release.sizes.installed += package->sizes.installed;
      for (const auto& [soname, kernels] : package->libraries) {
        build.sonames.try_emplace(component_of(soname), soname);
      }
    }
    release.cpu_sizes = release.sizes;
    release.without_companions = row.versions("without_companions");
    row.each("companions", [&](Row& it) {
      release.companions[it.version("torch")] = {{"torchvision", it.version("torchvision")},
                                                 {"torchaudio", it.version("torchaudio")}};
    });
  });
  keep(std::move(releases), file, wheels);
}

// A variant is taken to be like the measured wheel of its release in all but CUDA and targets.
void read_torch_variants(Row& file, const Facts& /*facts*/, OtherWheels& wheels) {
  file.require({"index"});
  wheels.torch_index = file.text("index");
  const std::vector<Release> measured = wheels.releases[{kTorch, false}];
  file.each("variant", [&](Row& row) {
    row.require({"cuda", "releases", "targets", "source"});
    const VersionRange versions = row.range("releases");
    const bool on_windows = row.flag("windows");
    Build bare{.kernels = kernels_in(row, "targets", 1)};
    set_torch_cuda(bare, row.version("cuda"));
    for (const Release& base : measured) {
      if (std::ranges::none_of(base.patches, [&](const auto& it) { return versions.allows(it); })) {
        continue;
      }
      Release release = base;
      std::erase_if(release.patches, [&](const Version& it) { return !versions.allows(it); });
      release.index = wheels.torch_index + bare.variant;
      Build& build = release.build = bare;
      build.package = base.build.package;
      build.distribution = kTorch;
      build.version = release.patches.back();
      build.pythons = base.build.pythons;
      build.glibc = base.build.glibc;
      if (base.build.variant != build.variant) {
        wheels.releases[{kTorch, false}].push_back(release);
      }
      if (on_windows) {
        build.platform = kWindows;
        build.glibc = {};
        wheels.releases[{kTorch, true}].push_back(std::move(release));
      }
    }
  });
  for (const bool for_windows : {false, true}) {
    std::ranges::stable_sort(wheels.releases[{kTorch, for_windows}], std::greater(),
                             [](const Release& it) {
                               return std::tuple(it.index.empty(), it.build.version, it.build.cuda);
                             });
  }
}

void read_jax_releases(Row& file, const Facts& facts, OtherWheels& wheels) {
  std::vector<Release> releases;
  file.each("release", [&](Row& row) {
    row.require({"variant"});
    Release& release = releases.emplace_back(read_wheel(row, kJax, facts));
    release.build.variant = row.text("variant");
    release.cpu_sizes = release.sizes;
    describe_jax_cuda(release.build, facts);
  });
  keep(std::move(releases), file, wheels);
}

}  // namespace gpuready::facts
