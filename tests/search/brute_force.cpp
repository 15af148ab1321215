#include "brute_force.hpp"

#include "facts/described.hpp"
#include "resolve/search.hpp"

namespace gpuready {
namespace {

using facts::Package;
using resolve::Candidate;
using resolve::Packages;

// pip holds a release to its own requirements; before CUDA 11 a library is for one release alone.
bool can_be_installed(const Package& package, const Build& build) {
  if (package.platform != build.platform) {
    return false;
  }
  if (!build.cuda_packages.empty()) {
    const auto range = build.cuda_packages.find(package.name);
    return range != build.cuda_packages.end() && range->second.allows(package.version);
  }
  return package.role == Package::Role::ptxas ||
         (build.cuda.major() < 11 ? package.cuda == build.cuda.series()
                                  : package.cuda.major() == build.cuda.major());
}

// CUDA's own libraries come from one toolkit, or all from pip.
bool mixes_toolkits(const Package& package, const Candidate& candidate) {
  return package.role == Package::Role::toolkit &&
         std::ranges::any_of(candidate.toolkit, [&](const Package* other) {
           return other->role == Package::Role::toolkit &&
                  (other->origin != Package::Origin::pip || package.origin != Package::Origin::pip);
         });
}

// With no package at all, it already has an error that is about none.
bool is_beyond_help(const Candidate& bare, const resolve::Context& context) {
  return std::ranges::any_of(
      resolve::judge_candidate(bare, context).judgement.findings, [](const Finding& f) {
        return f.severity == Severity::error &&
               has(Strings{"tensorflow", "driver", "glibc", "cuda"}, f.subject);
      });
}

// Extends the candidate by each provider of each soname that it still lacks, then by each ptxas.
bool completes(const Candidate& candidate, const Strings& sonames, const Packages& all,
               const resolve::Context& context) {
  const auto lacking = std::ranges::find_if(
      sonames, [&](const auto& it) { return candidate.provider_of(it) == nullptr; });
  for (const Package* package : all) {
    if (mixes_toolkits(*package, candidate) ||
        (lacking != sonames.end() ? !package->libraries.contains(*lacking)
                                  : package->ptxas.empty())) {
      continue;
    }
    Candidate more = candidate;
    more.toolkit.push_back(package);
    if (lacking != sonames.end()) {
      if (completes(more, sonames, all, context)) {
        return true;
      }
      continue;
    }
    const bool without = resolve::judge_candidate(more, context).works();  // for its libdevice
    more.ptxas = Ptxas{.version = package->version, .targets = package->ptxas_targets};
    if (without || resolve::judge_candidate(more, context).works()) {
      return true;
    }
  }
  return lacking == sonames.end() && resolve::judge_candidate(candidate, context).works();
}

bool works_somehow(const Candidate& candidate, const resolve::Context& context) {
  const Build build = resolve::build_of(candidate, context.facts);
  Packages all;
  for (const Package& package : context.facts.packages) {
    if (can_be_installed(package, build)) {
      all.push_back(&package);
    }
  }
  Strings sonames;
  for (const auto& [component, soname] : build.sonames) {
    if (has(candidate.release().behaviour.opens, component)) {
      sonames.push_back(soname);
    }
  }
  return !is_beyond_help(candidate, context) && completes(candidate, sonames, all, context);
}

bool any_source_build_works(const resolve::ReleaseMatch& match, const resolve::Context& context) {
  const facts::Recipe* recipe = context.facts.recipe(match.version);
  if (recipe == nullptr || context.machine.host.is_windows()) {
    return false;
  }
  const Version& gpu = context.machine.gpus.at(0).capability;
  for (const facts::Toolkit& toolkit : context.facts.toolkits) {
    for (const facts::Architecture& target : context.facts.architectures) {
      const SourceBuild source{
          match.version, toolkit.version, recipe->compiler,   recipe->compiler_version,
          recipe->bazel, recipe->numpy,   {target.capability}};
      if (has(recipe->cuda, toolkit.version) && target.capability.major() == gpu.major() &&
          works_somehow({.match = match, .source = source}, context)) {
        return true;
      }
    }
  }
  return false;
}

bool is_named(const Package& package, const Plan& plan) {
  if (plan.route == Plan::Route::source) {  // its steps name the build's packages too
    return package.role == Package::Role::cudnn
               ? package.version.starts_with(plan.version_of("cudnn"))
               : package.role != Package::Role::tensorrt;
  }
  const std::string pin = fmt::format(
      "{}{}{}", package.name, package.origin == Package::Origin::pip ? "==" : "=", package.version);
  return std::ranges::any_of(plan.steps, [&](const Step& step) {
    return package.file.empty() ? has(step.argv(), pin) : step.path().ends_with(package.file);
  });
}

SourceBuild source_build_in(const Plan& plan) {
  const std::string compiler = plan.version_of("gcc").known() ? "gcc" : "clang";
  SourceBuild source{
      plan.version_of("tensorflow"), plan.version_of("cuda"),  compiler,
      plan.version_of(compiler),     plan.version_of("bazel"), plan.version_of("numpy")};
  for (const Step& step : plan.steps) {
    const auto* run = step.as<action::Run>();
    for (const auto& [name, value] : run != nullptr ? run->env : action::Run().env) {
      if (name.ends_with("COMPUTE_CAPABILITIES")) {
        const auto named = Target::parse(value);
        source.capabilities = {named ? named->capability() : Version(value)};
      }
    }
  }
  return source;
}

}  // namespace

bool any_stack_works(const resolve::Context& context) {
  return std::ranges::any_of(context.releases(), [&](const resolve::ReleaseMatch& match) {
    return works_somehow({.match = match}, context) || any_source_build_works(match, context);
  });
}

Judgement judge_steps(const Plan& plan, const resolve::Context& context) {
  Candidate candidate;
  for (const resolve::ReleaseMatch& match : context.releases()) {
    candidate.match = match.version == plan.version_of("tensorflow") ? match : candidate.match;
  }
  if (plan.route == Plan::Route::source) {
    candidate.source = source_build_in(plan);
    const facts::Toolkit& toolkit = *context.facts.toolkit(candidate.source->cuda);
    candidate.ptxas =
        Ptxas{.version = toolkit.version, .targets = context.facts.targets_of(toolkit)};
  }
  const Build build = resolve::build_of(candidate, context.facts);
  for (const Package& package : context.facts.packages) {
    if (can_be_installed(package, build) && is_named(package, plan) &&
        (!candidate.source || package.origin != Package::Origin::conda ||
         package.role != Package::Role::toolkit || package.cuda >= build.cuda.series())) {
      candidate.toolkit.push_back(&package);
      if (!package.ptxas.empty() && package.version == plan.version_of("ptxas")) {
        candidate.ptxas = Ptxas{.version = package.version, .targets = package.ptxas_targets};
      }
    }
  }
  Machine machine = context.machine;
  machine.driver = facts::describe_driver(context.facts, plan.version_of("driver"), machine);
  return resolve::judge_candidate(candidate, context.on(machine)).judgement;
}

}  // namespace gpuready
