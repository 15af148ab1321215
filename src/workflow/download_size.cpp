#include "workflow/download_size.hpp"

#include "base/regex.hpp"
#include "execute/installed.hpp"
#include "os/files.hpp"
#include "probe/environment/distributions.hpp"

namespace gpuready::workflow {
namespace {

uint64_t measured_download(const std::string& name, const Version& version,
                           const rules::Stack& stack) {
  std::vector<const facts::Package*> packages = stack.facts.pinned_by(stack.build);
  for (const facts::Package& package : stack.facts.packages) {
    packages.push_back(&package);
  }
  for (const facts::Package* package : packages) {
    if (package->origin == facts::Package::Origin::pip && package->name == name &&
        package->version == version && package->platform == stack.build.platform) {
      return package->sizes.download;
    }
  }
  return 0;
}

// A wheel is packed, so it is seldom larger than any version of it unpacked.
uint64_t unpacked_size(const probe::Distribution& installed) {
  uint64_t total = 0;
  for (const auto& [path, size] :
       execute::read_package(installed.metadata_folder, os::read_text_or_empty).files) {
    total += size.value_or(0);
  }
  return total;
}

}  // namespace

Download download_for(const Install& install, const rules::Stack& stack) {
  const auto installed =
      probe::find_distributions(root::host(), {stack.environment.python.site_packages});
  Download download;
  for (const auto& argument : install.requirements) {
    const auto parts = match_groups(argument, R"(^(\w[\w.-]*)(\[.*\])?(?:==([\w.+]+)$)?)");
    if (!parts || argument.ends_with(".whl")) {
      continue;
    }
    const std::string& name = parts->at(0);
    const Version version(parts->at(2));
    const auto present = installed.find(name);
    const bool known = present != installed.end() && parts->at(1).empty();
    if (known && present->second.version == version && install.mode == Install::Mode::meet) {
      continue;  // it is named to keep it
    }
    uint64_t size = measured_download(name, version, stack);
    size = size == 0 && known ? unpacked_size(present->second) : size;
    download.size += size;
    append(download.unmeasured, size == 0 ? Strings{name + parts->at(1)} : Strings());
  }
  return download;
}

}  // namespace gpuready::workflow
