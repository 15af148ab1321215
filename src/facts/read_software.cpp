#include "base/regex.hpp"
#include "facts/readers.hpp"
#include "facts/tensorflow.hpp"
#include "python/requirement.hpp"

namespace gpuready::facts {
namespace {

Package::Role role_of(const Package& package) {
  for (const auto& [word, role] :
       {std::pair{"cudnn", Package::Role::cudnn}, std::pair{"tensorrt", Package::Role::tensorrt},
        std::pair{"nccl", Package::Role::nccl}}) {
    if (contains(package.name, word)) {
      return role;
    }
  }
  return package.libraries.empty() && !package.ptxas.empty() ? Package::Role::ptxas
                                                             : Package::Role::toolkit;
}

Package read_package(Row& row) {
  row.require({"origin", "name", "version", "source"});
  const Strings origins{"pip", "conda", "nvidia"};
  const auto origin = std::ranges::find(origins, row.one_of("origin", origins));
  Package package{
      .origin = static_cast<Package::Origin>(origin - origins.begin()),
      .platform = row.one_of("platform", {"linux", "windows"}) == "windows" ? kWindows : kLinux,
      .name = row.text("name"),
      .version = row.version("version"),
      .build = row.text("build"),
      .cuda = row.version("cuda"),
      .pythons = row.versions("pythons"),
      .sizes = sizes_in(row),
      .folder = row.text("folder"),
      .needs = row.texts("needs"),
      .ptxas = row.text("ptxas"),
      .ptxas_targets = row.versions("ptxas_targets"),
      .libdevice = row.text("libdevice"),
      .file = row.text("file"),
      .url = row.text("url"),
      .sha256 = row.text("sha256"),
      .needs_login = row.flag("login")};
  row.each("libraries", [&](Row& library) {
    package.libraries[library.text("soname")] = kernels_in(library, "targets", 1);
  });
  if (!package.cuda.known()) {
    package.cuda = Version(capture(package.name, R"(-cu(\d+)$)"));
  }
  package.role = role_of(package);
  return package;
}

Release read_release(Row& row, bool for_windows, const Facts& facts) {
  row.require({"version", "distribution", "pythons", "defines", "cpu", "source"});
  Release release{.build = {.package = facts.gpu_package(kTensorFlow),
                            .distribution = row.text("distribution"),
                            .version = row.version("version"),
                            .pythons = row.versions("pythons"),
                            .glibc = row.version("glibc"),
                            .platform = for_windows ? kWindows : kLinux},
                  .clues = {row.text_map("defines"), row.texts("linked"), row.texts("optional"),
                            row.version("tensorrt")},
                  .patches = row.versions("patches"),
                  .sizes = sizes_in(row)};
  Build& build = release.build;
  read_requirements_and_kernels(row, facts, release);
  build.cpu_features = release.behaviour.cpu_features;
  if (!build.kernels.empty()) {
    describe_cuda(build, release.clues, release.behaviour);
  }
  row.each("binaries", [&](Row& binary) {
    release.binaries.push_back(
        {binary.text("name"), binary.flag("has_runpath"), binary.texts("searches")});
  });
  row.each("cpu", [&](Row& cpu) {
    release.cpu_distribution = cpu.text("distribution");
    release.cpu_version = cpu.version("version");
    release.cpu_sizes = sizes_in(cpu);
  });
  return release;
}

std::vector<Release> read_releases(Row& file, bool for_windows, const Facts& facts) {
  std::vector<Release> releases;
  file.each("release",
            [&](Row& row) { releases.push_back(read_release(row, for_windows, facts)); });
  if (releases.empty()) {
    file.reject("it lists no release");
  }
  std::ranges::sort(releases, std::greater(),
                    [](const Release& release) { return release.build.version; });
  return releases;
}

}  // namespace

Sizes sizes_in(Row& row) {
  return {static_cast<uint64_t>(row.number("download_size")),
          static_cast<uint64_t>(row.number("installed_size"))};
}

Kernels kernels_in(Row& row, const std::string& key, int count) {
  return row.checked(Kernels::from_groups({{row.text(key), count}}));
}

void read_requirements_and_kernels(Row& row, const Facts& facts, Release& release) {
  Build& build = release.build;
  if (build.pythons.empty()) {
    row.reject("`pythons` is empty");
  }
  std::ranges::sort(build.pythons);
  add_once(release.patches, build.version);
  std::ranges::sort(release.patches);
  release.behaviour = facts.behaviour(build);
  describe_requirements(build, row.texts("requires"), build.pythons.back());
  row.each("fatbins", [&](Row& group) {
    build.kernels.add(kernels_in(group, "images", group.small_number("count")));
  });
}

void read_pinned_packages(Row& file, const Facts& /*facts*/, OtherWheels& wheels) {
  file.each("package", [&](Row& row) { wheels.pinned_packages.push_back(read_package(row)); });
}

void read_packages(Row& file, Facts& facts) {
  file.each("package", [&](Row& row) { facts.packages.push_back(read_package(row)); });
  std::ranges::stable_sort(facts.packages, std::greater(), &Package::version);
}

void read_behaviours(Row& file, Facts& facts) {
  file.each("behaviour", [&](Row& row) {
    row.require({"releases", "source"});
    Behaviour values{.opens = row.texts("opens"),
                     .opener = row.text("opener"),
                     .needs_nvml = row.flag("needs_nvml"),
                     .lowest_listed = row.version("lowest_listed"),
                     .cudnn = row.version("cudnn"),
                     .cpu_features = row.texts("cpu_features"),
                     .reads_growth_setting = row.flag("reads_growth_setting"),
                     .ptxas_folders = row.texts("ptxas_folders"),
                     .libdevice_roots = row.texts("libdevice_roots"),
                     .ptxas_accepted = row.range("ptxas_accepted"),
                     .oldest_ptxas = row.version("oldest_ptxas"),
                     .fits_ptx_to_pips_ptxas = row.flag("fits_ptx_to_pips_ptxas"),
                     .ptxas_must_know_gpu = row.flag("ptxas_must_know_gpu"),
                     .keras_needs_libdevice = row.flag("keras_needs_libdevice"),
                     .operations_need_libdevice = row.flag("operations_need_libdevice"),
                     .libdevice_needs_folder = row.flag("libdevice_needs_folder"),
                     .tunes_with_toolkit_ptxas = row.flag("tunes_with_toolkit_ptxas"),
                     .longest_path = row.small_number("longest_path"),
                     .imports = row.text_map("imports")};
    for (const auto& line : row.texts("works_with")) {
      const auto requirement = row.checked(python::Requirement::parse(line));
      values.works_with[requirement.name].narrow(row.checked(requirement.versions.release_range()));
    }
    facts.behaviours.push_back({row.range("releases"), std::move(values), row.keys(),
                                row.flag("windows_only"),
                                row.one_of("framework", {kTensorFlow, kTorch, kJax})});
  });
}

void read_companions(Row& file, Facts& facts) {
  file.each("companion", [&](Row& row) {
    row.require({"package", "releases", "source"});
    facts.companions.push_back({row.text("package"), row.range("releases"),
                                row.texts("distributions"), row.texts("also"), row.texts("apart")});
  });
}

void read_known_faults(Row& file, Facts& facts) {
  file.each("fault", [&](Row& row) {
    row.require({"gpus", "effect", "source"});
    const KnownFault& fault = facts.faults.emplace_back(
        KnownFault{.framework = row.text("framework"),
                   .releases = row.range("releases"),
                   .cuda = row.range("cuda"),
                   .gpus = row.range("gpus"),
                   .library = row.text("library"),
                   .sound_if_it_serves = row.version("sound_if_it_serves"),
                   .last_seen = row.version("last_seen"),
                   .stops_training = row.flag("stops_training"),
                   .effect = row.text("effect")});
    if (!fault.framework.empty() && !is_framework_name(fault.framework)) {
      row.reject("`framework` should be tensorflow, torch or jax");
    }
    if (!fault.library.empty()) {
      row.require({"sound_if_it_serves", "cuda"});
    }
  });
}

void read_tested_sets(Row& file, std::vector<TestedSet>& sets) {
  file.each("set", [&](Row& row) {
    row.require({"framework", "releases", "newest", "source"});
    TestedSet& set = sets.emplace_back(
        TestedSet{row.one_of("framework", {kTensorFlow, kTorch, kJax}), row.versions("releases")});
    row.each("newest", [&](Row& packages) {
      for (const auto& name : packages.keys()) {
        set.newest[normal_package_name(name)] = packages.version(name);
      }
    });
  });
}

void read_linux_releases(Row& file, Facts& facts) {
  facts.releases = read_releases(file, false, facts);
}

void read_windows_releases(Row& file, const Facts& facts, OtherWheels& wheels) {
  wheels.releases[{kTensorFlow, true}] = read_releases(file, true, facts);
}

}  // namespace gpuready::facts
