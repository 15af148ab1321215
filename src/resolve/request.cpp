#include "resolve/request.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "base/shell.hpp"
#include "facts/dependencies.hpp"

namespace gpuready::resolve {
namespace {

std::string as_typed(const std::string& command, const Request& request) {
  Strings argv{"gpuready", command, request.first.spec};
  std::ranges::transform(request.others, std::back_inserter(argv), &PackageRequest::spec);
  std::erase(argv, "");
  append(argv, request.other_arguments);
  for (const auto& [wanted, flags] :
       {std::pair{request.source && command != "build", Strings{"--source"}},
        std::pair{request.source && request.cpu, Strings{"--cpu"}},
        std::pair{request.system, Strings{"--system"}},
        std::pair{request.tensorrt, Strings{"--with", "tensorrt"}},
        std::pair{request.nccl, Strings{"--with", "nccl"}},
        std::pair{request.source, request.building.as_typed}}) {
    append(argv, wanted ? flags : Strings());
  }
  append(argv, request.supplied_flags);
  append(argv, request.machine_flags);
  append(argv, request.place_flags);
  return shell_command(argv);
}

}  // namespace

const Pin* Request::pin(const std::string& package) const {
  const auto found = pins->find(package);
  return found == pins->end() ? nullptr : &found->second;
}

const PackageRequest& Request::wanted(const std::string& of_framework) const {
  const auto found = std::ranges::find(others, of_framework, &PackageRequest::framework);
  return found == others.end() ? first : *found;
}

void set_frameworks(std::map<std::string, PackageRequest> frameworks, Request& request) {
  request.others.clear();
  for (const char* name : {kTensorFlow, kJax, kTorch}) {
    if (frameworks.contains(name)) {
      request.others.push_back(std::move(frameworks[name]));
    }
  }
  request.first = request.others.front();
  request.others.erase(request.others.begin());
}

std::string command_for(const Request& request) {
  const auto os = std::ranges::find(request.machine_flags, "--os");
  const bool only_planned =
      request.source ||
      (os != request.machine_flags.end() && lower(*(os + 1)).starts_with("windows") != kOnWindows);
  return as_typed(only_planned ? "plan" : "setup", request);
}

std::string build_command_for(const Request& request) {
  return as_typed("build", request);
}

void drop_mere_dependencies(Request& request, const facts::Facts& facts) {
  const auto is_required = [&](const PackageRequest& other) {
    const Pin* pin = request.pin(other.framework);
    if (pin == nullptr || !pin->versions.pinned() || other.is_typed || !other.variant.empty()) {
      return false;
    }
    const auto& rows = facts.dependencies().rows;
    const auto is_asked = [&](const facts::Dependencies::Row& row) {
      return row.package == request.framework() &&
             std::ranges::any_of(row.releases, [&](const Version& it) {
               return request.first.versions.allows(it);
             });
    };
    return std::ranges::any_of(rows, is_asked) && std::ranges::all_of(rows, [&](const auto& row) {
             return !is_asked(row) ||
                    std::ranges::count(row.needs, other.framework, &python::Requirement::name) > 0;
           });
  };
  std::erase_if(request.others, is_required);
}

void keep_installed_frameworks(Request& request, const facts::Facts& facts) {
  const auto& installed = request.installed;
  const auto named = [&](const char* pattern) {
    return std::ranges::find_if(installed,
                                [&](const auto& it) { return matches(it.first, pattern); });
  };
  if (request.cpu || request.has_own_parts() || named("^nvidia-cudnn-cu") == installed.end()) {
    return;
  }
  std::map<std::string, PackageRequest> frameworks{{request.framework(), request.first}};
  for (const PackageRequest& other : request.others) {
    frameworks[other.framework] = other;
  }
  for (const auto& [framework, pattern] :
       {std::pair{kTensorFlow, "^tensorflow$"}, std::pair{kTorch, "^torch$"},
        std::pair{kJax, R"(^jax-cuda\d+-plugin$)"}}) {
    const auto found = named(pattern);
    if (found == installed.end() || found->second.str().ends_with("+cpu")) {
      continue;
    }
    const Build build{.package = facts.gpu_package(framework),
                      .version = found->second,
                      .variant = capture(found->second.str() + found->first, R"((cu(?:da)?\d+))")};
    // What is not known cannot be planned for, and the plan warns of it.
    const facts::Release* release = facts.release_or_stand_in(build);
    const auto range = VersionRange::parse("==" + without_label(build.version.str()));
    if (range && release != nullptr &&
        (has(release->patches, build.version) || facts.patch_before(build).known()) &&
        (!release->build.cuda_packages.empty() || !release->index.empty())) {
      frameworks.try_emplace(framework,
                             PackageRequest{framework, "", *range, release->build.variant});
    }
  }
  set_frameworks(std::move(frameworks), request);
}

Request for_framework(Request request, const PackageRequest& wanted) {
  if (wanted.framework != kTensorFlow) {
    request.nightly = request.tensorrt = false;
  }
  request.first = wanted;
  request.others.clear();
  return request;
}

Request for_release(Request request, const Version& release) {
  const std::string condition = release.known() ? "==" + release.str() : "";
  request.first.spec = request.framework() + condition;
  request.first.variant.clear();
  request.first.places.clear();
  request.first.versions =
      VersionRange::parse(release.known() ? condition + ".*" : "").value_or(VersionRange());
  request.nightly = false;
  request.wheel.reset();
  request.supplied.clear();
  request.supplied_flags.clear();
  request.building = {.folder = request.building.folder};
  return request;
}

}  // namespace gpuready::resolve
