#include "base/path.hpp"
#include "facts/data_file.hpp"
#include "facts/dependencies.hpp"
#include "facts/embedded.hpp"
#include "facts/readers.hpp"
#include "os/files.hpp"

namespace gpuready::facts {
namespace {

Result<> read_profiles(const HooksByPackage& hooks, const std::string& directory, Facts& facts) {
  std::map<std::string, Profile> profiles;
  for (const auto& [path, text] : embedded_files()) {
    if (file_name(path) == "profile.toml") {
      profiles.try_emplace(file_name(parent_path(path)));
    }
  }
  for (const auto& name :
       directory.empty() ? Strings() : os::list_directory(directory + "/packages")) {
    if (os::exists(fmt::format("{}/packages/{}/profile.toml", directory, name))) {
      profiles.try_emplace(name);
    }
  }
  std::vector<DataFile> files;
  files.reserve(profiles.size());
  for (auto& entry : profiles) {
    entry.second.name = entry.first;
    files.push_back({fmt::format("packages/{}/profile.toml", entry.first),
                     [&entry](Row& row) { read_profile(row, entry.second); }});
  }
  TRY(read_data_files(directory, files));
  for (auto& [name, profile] : profiles) {
    facts.gpu_packages.emplace_back(std::move(profile),
                                    hooks.contains(name) ? hooks.at(name) : PackageHooks());
  }
  std::ranges::stable_sort(facts.gpu_packages, {}, [](const GpuPackage& it) { return it->order; });
  return {};
}

// Each may use those before it.
Result<> read_common(const std::string& directory, Facts& facts) {
  const auto file = [&](const char* name, void (*read)(Row&, Facts&)) {
    return DataFile{name, [&facts, read](Row& row) { read(row, facts); }};
  };
  return read_data_files(directory,
                         {file("systems.toml", read_systems), file("hardware.toml", read_hardware),
                          file("gpus.toml", read_gpus), file("drivers.toml", read_drivers),
                          file("cuda.toml", read_cuda), file("cuda-packages.toml", read_packages),
                          file("cuda-unmeasured.toml", read_packages),
                          file("tensorflow-behaviour.toml", read_behaviours),
                          file("pytorch-jax-behaviour.toml", read_behaviours),
                          file("tensorflow-companions.toml", read_companions),
                          file("known-faults.toml", read_known_faults),
                          file("tensorflow-wheels.toml", read_linux_releases)});
}

Result<> read_building(const std::string& directory, const Facts& /*facts*/, Building& building) {
  const auto file = [&](const char* name, void (*read)(Row&, Building&)) {
    return DataFile{name, [&building, read](Row& row) { read(row, building); }};
  };
  return read_data_files(directory, {file("build-methods.toml", read_methods),
                                     file("build-downloads.toml", read_downloads),
                                     file("tensorflow-source.toml", read_recipes)});
}

Result<> read_other_wheels(const std::string& directory, const Facts& facts, OtherWheels& wheels) {
  const auto file = [&](const char* name, void (*read)(Row&, const Facts&, OtherWheels&)) {
    return DataFile{name, [&facts, &wheels, read](Row& row) { read(row, facts, wheels); }};
  };
  return read_data_files(directory, {file("tensorflow-windows-wheels.toml", read_windows_releases),
                                     file("pytorch-packages.toml", read_pinned_packages),
                                     file("pytorch-wheels.toml", read_torch_releases),
                                     file("pytorch-variants.toml", read_torch_variants),
                                     file("jax-wheels.toml", read_jax_releases)});
}

Result<> read_tested(const std::string& directory, const Facts& /*facts*/,
                     std::vector<TestedSet>& sets) {
  return read_data_files(
      directory, {{"tested-versions.toml", [&sets](Row& row) { read_tested_sets(row, sets); }}});
}

Result<> read_dependency_file(const std::string& directory, const Facts& /*facts*/,
                              Dependencies& all) {
  return read_data_files(
      directory, {{"dependencies.toml", [&all](Row& row) { read_dependencies(row, all); }}});
}

Result<> read_once(auto& deferred, auto read, const std::string& directory, const Facts& facts) {
  Result<> outcome;
  std::call_once(deferred.once, [&] { outcome = read(directory, facts, deferred.part); });
  return outcome;
}

// Only the embedded files are left to read here, and the tests read them all.
const auto& part_of(auto& deferred, auto read, const Facts& facts) {
  if (const Result<> outcome = read_once(deferred, read, "", facts); !outcome) {
    throw std::logic_error(outcome.error().message);
  }
  return deferred.part;
}

}  // namespace

Result<Facts> load(const HooksByPackage& hooks, const std::string& directory) {
  const auto embedded = embedded_files();
  if (!directory.empty()) {
    const Strings overrides = os::find_in_directory(directory, R"(\.toml$)");
    if (overrides.empty() && !os::is_directory(directory + "/packages")) {
      return fail("{} is not a folder with .toml files of facts", directory);
    }
    for (const auto& path : overrides) {
      if (!embedded.contains(file_name(path))) {
        return fail("{} is not named after any file of gpuready's data/", path);
      }
    }
  }
  Facts facts;
  facts.dependencies_ = std::make_shared<Facts::Deferred<Dependencies>>();
  TRY(read_profiles(hooks, directory, facts));
  TRY(read_common(directory, facts));
  if (!directory.empty()) {  // a mistake in the user's files is reported now, and not midway
    TRY(read_once(*facts.building_, read_building, directory, facts));
    TRY(read_once(*facts.wheels_, read_other_wheels, directory, facts));
    TRY(read_once(*facts.tested_, read_tested, directory, facts));
    TRY(read_once(*facts.dependencies_, read_dependency_file, directory, facts));
  }
  return facts;
}

const Building& Facts::building() const {
  return part_of(*building_, read_building, *this);
}

const OtherWheels& Facts::other_wheels() const {
  return part_of(*wheels_, read_other_wheels, *this);
}

const std::vector<TestedSet>& Facts::tested_sets() const {
  return part_of(*tested_, read_tested, *this);
}

const Dependencies& Facts::dependencies() const {
  return part_of(*dependencies_, read_dependency_file, *this);
}

}  // namespace gpuready::facts
