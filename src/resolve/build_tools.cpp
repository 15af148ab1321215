#include "resolve/build_tools.hpp"

namespace gpuready::resolve {
namespace {

using ToolOrigin = Tool::Origin;

// A CPU build keeps to the compilers of its release's time too.
Version cuda_of(const SourceBuild& source, const facts::Facts& facts) {
  const facts::Recipe* recipe = facts.recipe(source.release);
  return source.cuda.known() || recipe == nullptr ? source.cuda : recipe->cuda.front();
}

// The nearest to the tested one, of this machine's or else of its distribution's.
Tool system_gcc(const SourceBuild& source, const Context& context) {
  const facts::Facts& facts = context.facts;
  const Machine& machine = context.machine;
  const Version& tested = source.compiler_version;
  const facts::Toolkit* toolkit = facts.toolkit(cuda_of(source, facts));
  Tool best{ToolOrigin::container, source.compiler, tested};
  if (toolkit == nullptr || source.compiler != "gcc" ||
      (machine.host.glibc.known() &&
       !facts.recipe(source.release)->glibc.allows(machine.host.glibc))) {
    return best;
  }
  for (const Component& it : machine.compilers) {
    if (it.name == "gcc" && it.version >= tested && it.version.major() <= toolkit->newest_gcc &&
        !contains(it.path, "/ccache/") && (best.path.empty() || it.version < best.version)) {
      best = {ToolOrigin::machine, "gcc", it.version, it.path};
    }
  }
  const facts::System* system = facts.system(machine.host);
  if (!best.path.empty() || system == nullptr || system->family == "rhel") {
    return best;
  }
  const auto major = std::ranges::lower_bound(system->gcc, tested.major());
  if (major == system->gcc.end() || *major > toolkit->newest_gcc) {
    return best;
  }
  // Before 5, the packages' names hold the minor version too.
  const Version version = *major == tested.major() ? tested.series() : Version(*major, 0);
  return {ToolOrigin::distribution, "gcc", version,
          "/usr/bin/gcc-" + (*major < 5 ? version.str() : std::to_string(*major))};
}

Version bazel_for(const Checkout& checkout, const Version& tested,
                  const facts::Building& building) {
  std::vector<Version> known = building.conda_versions("bazel");
  for (const facts::Download& download : building.downloads) {
    if (download.name == "bazel") {
      known.push_back(download.version);
    }
  }
  std::ranges::sort(known);
  known.insert(known.begin(), {checkout.bazel, tested});
  const auto found = std::ranges::find_if(known, [&](const Version& version) {
    return version.known() && checkout.bazel_allowed.allows(version);
  });
  return found == known.end() ? tested : *found;
}

SourceBuild as_tested(SourceBuild source, const facts::Facts& facts) {
  const facts::Recipe& recipe = *facts.recipe(source.release);
  source.compiler = recipe.compiler;
  source.compiler_version = recipe.compiler_version;
  source.bazel = recipe.bazel;
  source.numpy = recipe.numpy;
  if (source.compiler == "clang") {
    const Version clang = facts.building().method(source, {}).clang;
    source.compiler_version = clang.known() ? clang : source.compiler_version;
  }
  return source;
}

}  // namespace

Tool choose_compiler(const SourceBuild& source, const Context& context) {
  if (const Component& own = context.request.building.compiler; !own.path.empty()) {
    return {ToolOrigin::user, own.name, own.version, own.path};
  }
  const SourceBuild tested = as_tested(source, context.facts);
  for (const Version& version : context.facts.building().conda_versions(tested.compiler)) {
    if (version.major() == tested.compiler_version.major()) {
      return {ToolOrigin::conda, tested.compiler, version};
    }
  }
  return system_gcc(tested, context);
}

Tool choose_bazel(const SourceBuild& source, const Context& context) {
  const BuildOptions& options = context.request.building;
  if (!options.bazel.path.empty()) {
    return {ToolOrigin::user, "bazel", options.bazel.version, options.bazel.path};
  }
  const facts::Building& building = context.facts.building();
  Version version = context.facts.recipe(source.release)->bazel;
  if (!options.checkout.path.empty()) {
    version = bazel_for(options.checkout, version, building);
  }
  return {has(building.conda_versions("bazel"), version) ? ToolOrigin::conda : ToolOrigin::maker,
          "bazel", version};
}

SourceBuild with_build_tools(const Version& cuda, std::vector<Version> capabilities,
                             const ReleaseMatch& match, const Context& context) {
  SourceBuild source{.release = match.release->build.version,
                     .cuda = cuda,
                     .capabilities = std::move(capabilities),
                     .bazel_allowed = context.request.building.checkout.bazel_allowed};
  const facts::Recipe* recipe = context.facts.recipe(source.release);
  if (recipe == nullptr) {
    return source;
  }
  const Tool compiler = choose_compiler(source, context);
  source.compiler = compiler.name;
  source.compiler_version = compiler.version;
  source.bazel = choose_bazel(source, context).version;
  source.numpy = recipe->numpy;
  return source;
}

const facts::System* home_system(const SourceBuild& source, const facts::Facts& facts) {
  const Version cuda = cuda_of(source, facts);
  const facts::System* home = nullptr;
  for (const facts::System& system : facts.systems) {
    if (system.family == "ubuntu" && (home == nullptr || has(system.cuda, cuda))) {
      home = &system;
    }
  }
  return home;
}

bool is_host_too_new(const SourceBuild& source, const Context& context) {
  const facts::System* home = home_system(source, context.facts);
  return choose_compiler(source, context).origin == ToolOrigin::container ||
         (source.cuda.known() && home != nullptr && context.machine.host.glibc > home->glibc);
}

}  // namespace gpuready::resolve
