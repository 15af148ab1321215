#include "packages/tensorflow/reader_wheel.hpp"

#include "archive/package.hpp"
#include "base/path.hpp"
#include "base/regex.hpp"
#include "binary/inspect.hpp"
#include "facts/cuda_clues.hpp"
#include "facts/nvidia_needs.hpp"
#include "facts/sonames.hpp"
#include "packages/tensorflow/tensorrt_sign.hpp"
#include "python/wheel_name.hpp"

namespace gpuready::packages::tensorflow {
namespace {

constexpr size_t kLargestText = size_t{1} << 20U;

// Where it looks for libraries, relative to site-packages.
Strings folders_searched(const binary::Binary& binary) {
  const std::string origin = parent_path(capture(binary.path, R"(^(?:[^/]+\.data/purelib/)?(.*))"));
  Strings folders;
  for (const auto& entry : split(binary.runpath.value_or(binary.rpath.value_or("")), ':')) {
    const std::string folder = normal_path(replace_all(entry, "$ORIGIN", origin));
    if (contains(entry, "$ORIGIN") && !matches(folder, R"(^\.\.|_solib|runfiles)")) {
      add_once(folders, folder);
    }
  }
  return folders;
}

Result<> read_binaries(const std::string& path, facts::Release& release) {
  TRY_ASSIGN(const auto binaries, binary::inspect(path));
  Strings seen;  // a wheel has copies in place of links
  for (const binary::Binary& binary : binaries) {
    const std::string name = file_name(binary.path);
    if (!matches(name, release.build.package->layout.kernel_files) ||
        has(seen, facts::stem_of(name))) {
      continue;
    }
    if (!binary.problem.empty()) {
      return fail("{}: {}", binary.path, binary.problem);
    }
    seen.push_back(facts::stem_of(name));
    release.build.kernels.add(binary.own_kernels());
    release.binaries.push_back({name, binary.runpath.has_value(), folders_searched(binary)});
    append(release.clues.linked, binary.needed);
  }
  if (seen.empty()) {
    return fail("it holds none of TensorFlow's libraries");
  }
  return {};
}

Result<> read_texts(const std::string& path, facts::Release& release) {
  return archive::visit_package(
      path, [&](const archive::Member& member, Stream& content) -> Result<archive::Next> {
        release.sizes.installed += member.size;
        if (member.name.ends_with(".dist-info/METADATA")) {
          TRY_ASSIGN(const std::string text, content.take(kLargestText));
          facts::describe_requirements(release.build,
                                       capture_all(text, R"((?m)^Requires-Dist: ([^\r\n]*))"),
                                       release.build.pythons.back());
        } else if (std::ranges::any_of(kCudaHeaders, [&](const char* header) {
                     return member.name.ends_with(header);
                   })) {
          TRY_ASSIGN(const std::string text, content.take(kLargestText));
          facts::read_defines(text, release.clues);
        }
        return archive::Next::go_on;
      });
}

Result<> find_tensorrt(const std::string& path, Build& build, const facts::Facts& facts) {
  return archive::visit_package(
      path, [&](const archive::Member& member, Stream& content) -> Result<archive::Next> {
        if (may_call_tensorrt(member.name) && calls_tensorrt(content).value_or(false)) {
          assume_tensorrt(build, facts);
          return archive::Next::stop;
        }
        return archive::Next::go_on;
      });
}

}  // namespace

Result<facts::Release> measure_wheel(const std::string& path, const GpuPackage& package,
                                     const facts::Facts& facts) {
  const auto name = python::WheelName::parse(file_name(path));
  const python::Tag tag = name ? name->tags.front() : python::Tag();
  const auto platform = Platform::of_wheel(tag);
  // One for the stable ABI gets the Python that it names.
  const Version interpreter = python::sole_python({{.interpreter = tag.interpreter}});
  if (!name || !platform || platform->arch != Platform::Arch::x86_64 || !interpreter.known()) {
    return fail("its name is not that of a wheel for Linux or Windows on x86-64, which pip needs");
  }
  facts::Release release;
  Build& build = release.build;
  build = {.package = package,
           .distribution = name->name,
           .version = Version(name->version.str()),
           .pythons = {interpreter},
           .glibc = python::oldest_glibc(name->tags),
           .platform = *platform};
  release.behaviour = facts.behaviour(build);
  TRY(read_binaries(path, release));
  TRY(read_texts(path, release));
  // Only the published wheels are known to share their builder's choices.
  const bool published = build.glibc.known() || build.platform.is_windows();
  build.cpu_features = published ? release.behaviour.cpu_features : Strings();
  if (const facts::Release* known = facts.release(build); known != nullptr && published) {
    release.clues.defines.insert(known->clues.defines.begin(), known->clues.defines.end());
    release.clues.optional = known->clues.optional;
    release.clues.tensorrt = known->clues.tensorrt;
  }
  if (!build.kernels.empty()) {
    facts::describe_cuda(build, release.clues, published ? release.behaviour : facts::Behaviour());
    if (!build.cuda.known()) {
      return fail("nothing in it says which CUDA it needs");
    }
  }
  if (!published && may_hide_tensorrt(build, release.clues, facts)) {
    TRY(find_tensorrt(path, build, facts));
  }
  release.cpu_sizes = release.sizes;
  return release;
}

}  // namespace gpuready::packages::tensorflow
