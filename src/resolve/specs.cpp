// From what was typed, and the user's requirements files, to the frameworks of a request.

#include "base/path.hpp"
#include "base/regex.hpp"
#include "resolve/request.hpp"

namespace gpuready::resolve {
namespace {

using Frameworks = std::map<std::string, PackageRequest>;

// "" for any other package.
std::string framework_of(const std::string& package) {
  if (matches(package, "^((tensorflow|tf-nightly)(-gpu|-cpu)?|tensorflow-intel)$")) {
    return kTensorFlow;
  }
  if (matches(package, R"(^jax(lib|-cuda\d+-(plugin|pjrt))?$)")) {
    return kJax;
  }
  return package == "torch" || package == "pytorch" ? kTorch : "";
}

bool is_torch_companion(const std::string& package) {
  return package == "torchvision" || package == "torchaudio";
}

// Each puts its own files where TensorFlow's go.
bool is_foreign_tensorflow(const std::string& package) {
  return matches(package,
                 "^(intel-tensorflow(-avx512)?|tf-nightly-(gpu|intel|macos)|"
                 "tensorflow-(macos|rocm|aarch64|cpu-aws|directml|tpu))$");
}

std::string package_in(const std::string& spec) {
  return normal_package_name(capture(spec, R"(^\s*([\w.-]+))"));
}

bool is_framework_wheel(const std::string& spec) {
  return !contains(spec, "://") && !matches(spec, R"(^[\w.-]+\s*@)") &&
         matches(file_name(spec), R"(^(tensorflow|tf_nightly)(_gpu|_cpu)?-\d.*\.whl$)");
}

// A stranger may have published a package under such a name. Shorter names have real neighbours.
bool is_misspelt_tensorflow(const std::string& spec) {
  const std::string name = package_in(spec);
  return edit_distance(name, kTensorFlow) == 1 ||
         std::ranges::is_permutation(name, std::string_view(kTensorFlow));
}

// PyTorch's follows a plus sign. JAX's is an extra, or is in the name of its plugin.
std::string variant_in(const std::string& package, const Strings& extras,
                       const python::Specifiers& versions) {
  if (framework_of(package) == kJax) {
    return capture(package + " " + join(extras, " "), R"(\b(cpu|cuda\d+)\b)");
  }
  const auto version = versions.pinned();
  return version && framework_of(package) != kTensorFlow ? version->label : "";
}

// Unlike pip's, a typed ==2.15 or <=2.15 takes in every patch of 2.15.
Result<VersionRange> with_all_patches(const python::Specifiers& versions) {
  Strings conditions;
  TRY_ASSIGN(const VersionRange range, versions.release_range());
  for (const auto& [comparison, version, wildcard] : range.clauses()) {
    const bool equality = comparison == "==" || comparison == "!=";
    std::string condition = comparison + version.str();
    if (equality && (wildcard || version.size() <= 2)) {
      condition += ".*";
    } else if (comparison == "<=" && version.size() == 2) {
      condition = fmt::format("<{}.{}", version.major(), version.minor() + 1);
    }
    conditions.push_back(condition);
  }
  return VersionRange::parse(join(conditions, ","));
}

class SpecReader {
 public:
  SpecReader(const project::RequirementsFiles& files, const python::MarkerEnvironment& environment)
      : files_(files), environment_(environment) {}

  Result<Request> read(const Strings& specs) {
    for (const auto& spec : specs) {
      TRY(read_typed(spec));
    }
    TRY_ASSIGN(Pins pins, gather_pins(typed_, files_, environment_));
    request_.pins = std::make_shared<const Pins>(std::move(pins));
    request_.files = std::make_shared<const project::RequirementsFiles>(files_);
    for (const auto& [name, pin] : *request_.pins) {
      if (const auto outcome = follow(name, pin); !outcome) {
        return fail("{}: {}", pin.place(), outcome.error().message);
      }
    }
    TRY(refuse_two_tensorflows());
    follow_constraints();
    TRY(follow_sources());
    if (frameworks_.empty()) {
      return fail("name the framework, as in `tensorflow`, `tensorflow==2.15`, `torch` or `jax`");
    }
    TRY(refuse_versions_apart());
    set_frameworks(std::move(frameworks_), request_);
    return std::move(request_);
  }

 private:
  Result<> read_typed(const std::string& spec) {
    if (is_framework_wheel(spec)) {
      request_.wheel_path = spec;
      return name_once(kTensorFlow, spec);
    }
    if (!names_framework(spec) && is_misspelt_tensorflow(spec)) {
      return fail(
          "'{}' is not a framework. Did you mean tensorflow? If not, list it in a file for -r",
          spec);
    }
    if (matches(spec, R"(^([-=<>~!]|(\d[\d.]*)?$))")) {
      return fail("'{}' is not a package. A version goes with its name, as in tensorflow==2.15",
                  spec);
    }
    TRY_ASSIGN(project::Line line, typed_line(spec));
    const std::string& package = line.requirement.name;
    const std::string framework = framework_of(package);
    const auto named = frameworks_.find(framework);
    const bool is_another_part = framework == kJax && named != frameworks_.end() &&
                                 package != package_in(named->second.spec);
    if (framework.empty() || line.is_direct() || is_another_part || package == "tensorflow-intel") {
      request_.other_packages.push_back(spec);
      typed_.push_back(std::move(line));
      return {};
    }
    TRY_ASSIGN(const bool holds, applies(line, environment_));
    return holds ? read_framework(spec, line.requirement) : Result<>();
  }

  Result<> name_once(const std::string& framework, const std::string& spec) {
    const auto [entry, is_new] =
        frameworks_.try_emplace(framework, PackageRequest{framework, spec});
    if (!is_new) {
      return fail("{} is named twice: '{}' and '{}'", framework_title(framework),
                  entry->second.spec, spec);
    }
    entry->second.is_typed = true;
    return {};
  }

  Result<> read_framework(const std::string& spec, const python::Requirement& requirement) {
    const std::string framework = framework_of(requirement.name);
    TRY(name_once(framework, spec));
    PackageRequest& wanted = frameworks_.at(framework);
    wanted.variant = variant_in(requirement.name, requirement.extras, requirement.versions);
    request_.cpu = request_.cpu || requirement.name.ends_with("-cpu") || wanted.variant == "cpu";
    request_.nightly = request_.nightly || requirement.name.starts_with("tf-nightly");
    if (framework == kTensorFlow && requirement.name != kTensorFlow) {
      typed_tensorflow_ = requirement.name;
    }
    TRY_ASSIGN(wanted.versions, with_all_patches(requirement.versions));
    return {};
  }

  // pip will hold the plan to these, in its own sense: there, ==2.15 is 2.15.0 alone.
  Result<> follow(const std::string& name, const Pin& pin) {
    const std::string framework = is_torch_companion(name) ? kTorch : framework_of(name);
    const Result<VersionRange> range = pin.versions.release_range();
    if (framework.empty() || is_torch_companion(name)) {
      request_.other_limits[name] = range.value_or(VersionRange());
    }
    if (!pin.line) {
      return {};
    }
    TRY(refuse_unknown_build(name, pin, *pin.line));
    TRY(follow_wheel(*pin.line));
    if (framework.empty()) {
      return {};
    }
    PackageRequest& wanted =
        frameworks_.try_emplace(framework, PackageRequest{framework, framework}).first->second;
    append(wanted.places, pin.places);
    if (!is_torch_companion(name)) {
      TRY_ASSIGN(const VersionRange releases, range);
      wanted.versions.narrow(releases);
      request_.other_limits[framework].narrow(releases);
    }
    if (framework == kTensorFlow) {
      request_.distributions.push_back(name);
    }
    request_.has_own_sources = request_.has_own_sources || pin.is_direct();
    return set_variant(variant_in(name, pin.extras, pin.versions), pin.place(), wanted);
  }

  static Result<> refuse_unknown_build(const std::string& name, const Pin& pin,
                                       const project::Line& line) {
    const std::string framework = framework_of(name);
    if (is_foreign_tensorflow(name)) {
      return fail("{} is a build of TensorFlow that gpuready does not plan. Name tensorflow", name);
    }
    if (name == "pytorch") {
      return fail("pip knows PyTorch as torch");
    }
    if (!framework.empty() && line.is_direct() && !line.wheel) {
      return fail(
          "gpuready cannot tell which build of {} this would give. Name a version or a wheel",
          name);
    }
    if (!framework.empty() && framework != kTensorFlow && !line.path.empty()) {
      return fail("gpuready plans from wheel files of TensorFlow alone, not from {}", line.path);
    }
    const auto version = pin.versions.pinned();
    if (!framework.empty() && framework != kTorch && line.path.empty() && version &&
        !version->label.empty()) {
      return fail("gpuready knows no build +{} of {}", version->label, name);
    }
    return {};
  }

  Result<> follow_wheel(const project::Line& line) {
    if (!line.wheel) {
      return {};
    }
    if (framework_of(line.wheel->name) == kTensorFlow && !line.path.empty()) {
      if (!request_.wheel_path.empty() && file_name(request_.wheel_path) != file_name(line.path)) {
        return fail("it names another wheel of TensorFlow than {}", request_.wheel_path);
      }
      request_.wheel_path = line.path;
    }
    if (const Version python = python::sole_python(line.wheel->tags); python.known()) {
      if (!request_.pythons.empty() && !has(request_.pythons, python)) {
        return fail("its wheel is for Python {}, and {}", python, request_.why_these_pythons);
      }
      request_.pythons = {python};
      request_.why_these_pythons = fmt::format("the wheel of {} is for Python {} ({})",
                                               line.wheel->name, python, line.place);
    }
    return {};
  }

  Result<> set_variant(const std::string& variant, const std::string& place,
                       PackageRequest& wanted) {
    if (variant.empty()) {
      return {};
    }
    if (!wanted.variant.empty() && wanted.variant != variant) {
      return fail("it asks for the {} build of {}, and the {} build is asked for too ({})", variant,
                  framework_title(wanted.framework), wanted.variant,
                  wanted.places.size() > 1 ? wanted.places.front() : kCommandLine);
    }
    wanted.variant = variant;
    if (variant == "cpu") {
      ask_for_cpu(place);
    }
    return {};
  }

  void ask_for_cpu(const std::string& place) {
    request_.cpu_asked_at = request_.cpu ? request_.cpu_asked_at : place;
    request_.cpu = true;
  }

  // On Windows, tensorflow-intel is a part of the other distributions, so it alone decides nothing.
  Result<> refuse_two_tensorflows() {
    Strings names = request_.distributions;
    if (names.size() > 1) {
      std::erase(names, "tensorflow-intel");
    }
    const auto kind_of = [](const std::string& name) {
      return std::pair(name.starts_with("tf-nightly"),
                       name.ends_with("-cpu") || name.ends_with("-intel"));
    };
    for (const auto& name : names) {
      const std::string place = request_.pins->at(name).place();
      const std::string& other = typed_tensorflow_.empty() ? names.front() : typed_tensorflow_;
      if (kind_of(name) != kind_of(other)) {
        return fail("{}: {} would overwrite the files of {} ({}). Keep one of them", place, name,
                    other,
                    typed_tensorflow_.empty() ? request_.pins->at(other).place() : kCommandLine);
      }
      request_.nightly = kind_of(name).first;
      if (kind_of(name).second) {
        ask_for_cpu(place);
      }
    }
    return {};
  }

  // A constraint limits a framework that something else asks for.
  void follow_constraints() {
    for (auto& [framework, wanted] : frameworks_) {
      const Pin* pin = request_.pin(framework);
      if (pin == nullptr || pin->line || (framework == kTensorFlow && request_.nightly)) {
        continue;
      }
      const VersionRange range = pin->versions.release_range().value_or(VersionRange());
      wanted.versions.narrow(range);
      request_.other_limits[framework].narrow(range);
      append(wanted.places, pin->places);
      if (wanted.variant.empty()) {
        std::ignore = set_variant(variant_in(framework, {}, pin->versions), pin->place(), wanted);
      }
    }
  }

  // A file may choose PyTorch's build by naming its index.
  Result<> follow_sources() {
    const auto torch = frameworks_.find(kTorch);
    for (const project::RequirementsFile& file : files_) {
      request_.has_own_sources = request_.has_own_sources || file.path.empty() ||
                                 !file.sources().empty() || file.has_option("--no-index") ||
                                 file.has_option("--trusted-host");
      for (const auto& source : torch == frameworks_.end() ? Strings() : file.sources()) {
        if (torch->second.variant.empty()) {
          TRY(set_variant(torch_variant_at(source), file.path, torch->second));
        }
      }
    }
    return {};
  }

  [[nodiscard]] Result<> refuse_versions_apart() const {
    for (const auto& [framework, wanted] : frameworks_) {
      const std::string place = join(wanted.places, "; ");
      if (framework == kJax && !wanted.versions.allows_any()) {
        return fail("{}{}gpuready gives jax, jaxlib and their plugin one version, and none is {}",
                    place, place.empty() ? "" : ": ", wanted.versions.str());
      }
      if (!place.empty() && !wanted.versions.allows_any()) {
        return fail("{}: it contradicts what else is asked of {}, since no version is {}", place,
                    framework_title(framework), wanted.versions.str());
      }
    }
    return {};
  }

  const project::RequirementsFiles& files_;
  const python::MarkerEnvironment& environment_;
  Request request_;
  Frameworks frameworks_;
  std::vector<project::Line> typed_;  // that pip is given as they are
  std::string typed_tensorflow_;      // a distribution; the plain name leaves the choice open
};

}  // namespace

std::string torch_variant_at(const std::string& source) {
  return capture(source, R"(/whl/(?:nightly/|test/)?(cu\d+|cpu)\b)");
}

bool names_framework(const std::string& spec) {
  return is_framework_wheel(spec) || !framework_of(package_in(spec)).empty();
}

Result<project::Line> typed_line(const std::string& spec) {
  // conda's spelling, tensorflow=2.15, is common enough to accept.
  const auto conda_style = match_groups(spec, R"(^([^=<>!~]+)=(\d.*)$)");
  TRY_ASSIGN(
      project::Line line,
      project::Line::parse(conda_style && names_framework(spec) ? join(*conda_style, "==") : spec));
  line.place = kCommandLine;
  return line;
}

Result<Request> parse_specs(const Strings& specs, const project::RequirementsFiles& files,
                            const python::MarkerEnvironment& environment) {
  return SpecReader(files, environment).read(specs);
}

}  // namespace gpuready::resolve
