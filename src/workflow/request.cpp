#include "workflow/request.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "probe/python.hpp"
#include "probe/supplied.hpp"
#include "probe/tools.hpp"
#include "probe/wheel.hpp"
#include "workflow/build_options.hpp"

namespace gpuready::workflow {
namespace {

Result<> read_files(const Wish& wish, const facts::Facts& facts, resolve::Request& request) {
  if (!request.wheel_path.empty()) {
    TRY_ASSIGN(request.wheel, probe::read_wheel(request.wheel_path, facts));
    request.wheel_path = wish.format == "dockerfile"
                             ? join_path(".", path_from_here(request.wheel_path))
                             : os::absolute_path(request.wheel_path);
  }
  if (!wish.ptxas.empty()) {
    request.ptxas = probe::ask_ptxas(os::absolute_path(wish.ptxas), wish.probing.limit);
    if (!request.ptxas->version.known()) {
      return fail("--ptxas: {} {}", wish.ptxas, request.ptxas->problem);
    }
    append(request.supplied_flags, {"--ptxas", wish.ptxas});
  }
  for (const auto& [part, path] : wish.supplied) {
    if (path.empty()) {
      continue;
    }
    if (matches(path, R"(^[\d.]+$)") && !os::exists(path)) {
      return fail(
          "--{} takes a file or folder, not a version such as {}. Leave it out, and gpuready "
          "chooses the version",
          part, path);
    }
    auto package = probe::read_supplied(part, path, facts, wish.probing.limit);
    if (!package) {
      return fail("--{}: {}", part, package.error().message);
    }
    request.supplied.push_back(std::move(*package));
    append(request.supplied_flags, {"--" + part, path});
  }
  return {};
}

Result<> refuse_contradictions(const Wish& wish, const resolve::Request& request) {
  if (request.cpu && (wish.require_gpu || !wish.description.gpus.empty() || wish.system ||
                      request.tensorrt || request.nccl)) {
    return fail("{}{}the CPU build was asked for, and a GPU too", request.cpu_asked_at,
                request.cpu_asked_at.empty() ? "" : ": ");
  }
  if (wish.source && (wish.system || !request.wheel_path.empty())) {
    return fail("a source build goes with neither --system nor a wheel file");
  }
  if (wish.format == "dockerfile" && (wish.system || !wish.python.empty())) {
    return fail(
        "a Dockerfile makes a new, private environment, so it takes neither --system nor --python");
  }
  // Root's steps are for the machine described, and would run on this one.
  if (wish.installs_here && wish.allow_root && wish.description.names_a_system()) {
    return fail("--allow-root changes this machine, so it goes with neither --os nor --machine");
  }
  for (const auto& spec : wish.specs) {
    if (spec.ends_with(".json")) {
      return fail(
          "{} is not a package. Give --machine before each saved machine, or give it their folder",
          spec);
    }
  }
  if (wish.prefix.empty()) {
    return fail("--prefix needs a folder");
  }
  return {};
}

Result<> keep_to_pythons(const Reading& reading, resolve::Request& request) {
  request.python_patches = reading.patches;
  if (reading.pythons.empty()) {
    return {};
  }
  if (request.pythons.empty()) {
    request.pythons = reading.pythons;
    request.why_these_pythons =
        "the markers of your requirements ask for it on other Pythons alone";
  } else if (!has(reading.pythons, request.pythons.front())) {
    return fail("{}, where its marker does not hold", request.why_these_pythons);
  }
  return {};
}

Result<> choose_installer(const Wish& wish, resolve::Request& request) {
  request.installer = wish.installer;
  for (const project::RequirementsFile& file : *request.files) {
    if (!file.needs_pip.empty() && wish.installer == "uv") {
      return fail("{}: it has an option that uv lacks. Use --installer pip", file.needs_pip);
    }
    request.installer = file.needs_pip.empty() ? request.installer : "pip";
  }
  return {};
}

}  // namespace

std::string absolute_folder(const std::string& path) {
  return os::absolute_path(
      join_path("", path).starts_with("~/") ? os::home_folder() + path.substr(1) : path);
}

Result<resolve::Request> make_request(const Wish& wish, const Requirements& requirements,
                                      const Reading& reading, const facts::Facts& facts) {
  for (const auto& spec : wish.specs) {
    if (!wish.description.gpus.empty() && matches(spec, R"(^\d{3,4}$)")) {
      return fail("'{}' is not a package. A name with spaces needs quotes: --gpu \"{} {}\"", spec,
                  wish.description.gpus.back(), spec);
    }
  }
  Strings specs = wish.specs;
  if (!wish.building.checkout.path.empty() &&
      std::ranges::none_of(specs, resolve::names_framework)) {
    specs.emplace_back(kTensorFlow);
  }
  TRY_ASSIGN(resolve::Request request,
             resolve::parse_specs(specs, requirements.files, reading.environment));
  resolve::drop_mere_dependencies(request, facts);
  TRY(keep_to_pythons(reading, request));
  TRY(choose_installer(wish, request));
  request.wants_one_list = wish.format == "conda" || wish.format == "requirements";
  request.other_arguments = request.other_packages;
  for (const auto& file : wish.requirement_files) {
    append(request.other_arguments, {"-r", os::absolute_path(file)});
  }
  if (wish.jupyter_kernel) {
    append(request.other_arguments, wish.jupyter_kernel->empty()
                                        ? Strings{"--jupyter"}
                                        : Strings{"--jupyter-name", *wish.jupyter_kernel});
  }
  if (wish.prefix != Wish().prefix) {
    request.place_flags = {"--prefix", wish.prefix};
  }
  if (!wish.python.empty()) {
    request.place_flags = {"--python", wish.python};
  }
  request.cpu = request.cpu || wish.cpu;
  request.require_gpu = wish.require_gpu;
  request.source = wish.source;
  request.system = wish.system;
  request.tensorrt = has(wish.extras, "tensorrt");
  request.nccl = has(wish.extras, "nccl");
  request.prefix = absolute_folder(wish.prefix);
  request.machine_flags = wish.description.as_flags();
  TRY(refuse_contradictions(wish, request));
  TRY(read_files(wish, facts, request));
  TRY(refuse_missing_files(requirements, reading));
  if (!request.is_tensorflow_alone() && request.has_own_parts()) {
    return fail(
        "a source build, --system, a wheel file and your own CUDA files are for TensorFlow alone");
  }
  if (request.tensorrt && request.framework() != kTensorFlow) {
    return fail("--with tensorrt is for TensorFlow");
  }
  TRY(read_build_options(wish, request));
  return request;
}

Result<std::string> environment_folder(const Wish& wish) {
  if (wish.python.empty()) {
    return absolute_folder(wish.prefix);
  }
  TRY_ASSIGN(const std::string path, probe::choose_python(wish.python, os::environment()));
  TRY_ASSIGN(const probe::PythonReport report, probe::ask_python(path, wish.probing.limit));
  return report.python.prefix;
}

}  // namespace gpuready::workflow
