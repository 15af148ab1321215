// The exact packages that pip and conda are asked for.

#include "base/path.hpp"
#include "install/steps.hpp"
#include "resolve/conflicts.hpp"
#include "resolve/naming.hpp"
#include "resolve/pinned_libraries.hpp"

namespace gpuready::install {
namespace {

using facts::Package;

// A later patch of TensorFlow gets the libraries that its minor release was measured with.
bool chooses_its_own_cuda(const Candidate& candidate) {
  return candidate.match.extrapolated &&
         !(candidate.match.later_patch && candidate.gpu_package()->name == kTensorFlow);
}

// The user's own name for it is kept where that is the build wanted, so that no second one comes.
void choose_distribution(const Candidate& candidate, const Context& context, Order& order) {
  const Request& request = context.request;
  order.replaced = resolve::unsuited_distributions(candidate.match, context);
  const auto named = std::ranges::find_if(
      request.distributions, [&](const std::string& it) { return !has(order.replaced, it); });
  if (named != request.distributions.end()) {
    order.distribution = *named;
  } else if (request.nightly) {
    order.distribution = request.cpu ? "tf-nightly-cpu" : "tf-nightly";
  } else {
    order.distribution = request.cpu && !request.wheel ? candidate.release().cpu_distribution
                                                       : candidate.release().build.distribution;
  }
}

std::string framework_argument(const Candidate& candidate, const std::string& distribution,
                               const Request& request) {
  if (request.wheel) {
    return request.wheel_path;
  }
  if (!chooses_its_own_cuda(candidate)) {
    return fmt::format("{}=={}", distribution, candidate.version());
  }
  return distribution + (request.cpu || request.system ? "" : "[and-cuda]") +
         request.first().versions.str();
}

// PyTorch brings its own libraries. Its companions are pinned so that a later `pip install` of one
// does not replace it.
// PyTorch's own index may lack a later patch, and pip finds the one for a PyTorch we do not know.
std::string companion_pin(const std::string& name, const Version& version, bool later_patch,
                          bool from_own_index) {
  if (later_patch) {
    return fmt::format("{}=={}.*", name, version.series());
  }
  return fmt::format("{}{}{}", name, from_own_index ? "<=" : "==", version);
}

bool has_source(const Request& request, const auto& is_wanted) {
  return std::ranges::any_of(*request.files, [&](const project::RequirementsFile& file) {
    return std::ranges::any_of(file.sources(), is_wanted);
  });
}

// The ordinary index has no version with a label. On a page of all builds, pip would take any.
bool needs_torchs_index(const Request& request) {
  return std::ranges::any_of(Strings{kTorch, "torchvision", "torchaudio"},
                             [&](const std::string& name) {
                               const resolve::Pin* pin = request.pin(name);
                               const auto exact =
                                   pin == nullptr ? std::nullopt : pin->versions.pinned();
                               return exact && !exact->label.empty();
                             }) ||
         has_source(request,
                    [](const std::string& it) { return contains(it, "/torch_stable.html"); });
}

void choose_torch_index(const facts::Release& release, const Context& context, Order& order) {
  const Request& request = context.request;
  const bool is_cpu_build = request.wanted(release.build.package).variant == "cpu";
  const std::string variant = is_cpu_build ? "cpu" : release.build.variant;
  order.index = is_cpu_build || (needs_torchs_index(request) && !variant.empty())
                    ? context.facts.index_of(context.facts.gpu_package(kTorch)) + variant
                    : release.index;
  const resolve::Pin* pin = request.pin(kTorch);
  order.has_users_index =
      (pin != nullptr && pin->is_direct()) || has_source(request, [&](const std::string& it) {
        return resolve::variant_at_index(release.build.package, it) == variant;
      });
}

void add_torch(const Candidate& candidate, const Version& python, const Context& context,
               Order& order) {
  const Request& request = context.request;
  const facts::Release& release = candidate.release();
  const resolve::PackageRequest& wanted = request.wanted(release.build.package);
  choose_torch_index(release, context, order);
  const resolve::Pin* own = request.pin(kTorch);
  // Companions from elsewhere might be for another CUDA than the user's own file.
  const bool is_users_file = own != nullptr && (own->is_locked || own->is_direct());
  const std::string label = order.index.empty() ? "" : "+" + file_name(order.index);
  const bool later_patch = candidate.match.later_patch;
  Strings pins{candidate.match.extrapolated && !later_patch
                   ? "torch" + wanted.versions.str()
                   : fmt::format("torch=={}{}", candidate.version(), label)};
  if (const auto companions =
          release.companions.find(later_patch ? release.patches.back() : candidate.version());
      companions != release.companions.end() && !has(release.without_companions, python)) {
    for (const auto& [name, version] : companions->second) {
      const resolve::Pin* pin = request.pin(name);
      const bool is_wanted =
          (pin != nullptr && pin->line) ||
          (!is_users_file && (!request.existing || request.installed.contains(name)));
      if (is_wanted && (pin == nullptr || (!pin->is_direct() && !later_patch &&
                                           request.other_limits.at(name).allows(version)))) {
        pins.push_back(companion_pin(name, version, later_patch, !label.empty()));
      }
    }
  }
  order.from_index = label.empty() || is_users_file || order.has_users_index ? Strings() : pins;
  append(order.pip, pins);
  if (!release.behaviour.works_with.contains("numpy")) {
    add_once(order.pip, std::string("numpy"));  // it warns without it, and `verify` needs it
  }
}

void add_jax(const Candidate& candidate, const Request& request, Order& order) {
  const std::string& variant = candidate.release().build.variant;
  if (candidate.match.extrapolated) {
    order.pip.push_back(fmt::format("jax{}=={}{}", request.cpu ? "" : "[" + variant + "]",
                                    candidate.version(),
                                    candidate.version().size() < 3 ? ".*" : ""));
    return;
  }
  for (const auto& name :
       {std::string("jax"), std::string("jaxlib"), "jax-" + variant + "-plugin"}) {
    if (!request.cpu || !name.ends_with("plugin")) {
      order.pip.push_back(fmt::format("{}=={}", name, candidate.version()));
    }
  }
}

bool is_newest(const Package& package, const facts::Facts& facts) {
  return std::ranges::find(facts.packages, package.name, &Package::name)->version <=
         package.version;
}

void add_pip_package(const Package& package, const Candidate& candidate, const Context& context,
                     Order& order) {
  if (chooses_its_own_cuda(candidate) && !context.request.system &&
      context.request.pin(package.name) == nullptr) {
    // That release's own requirements choose, short of what is known not to suit.
    if (!is_newest(package, context.facts) && package.role != Package::Role::toolkit) {
      order.pip.push_back(fmt::format("{}<={}", package.name, package.version));
    }
    return;
  }
  const bool borrowed =
      package.role != Package::Role::ptxas &&
      (context.request.system || !candidate.release().build.cuda_packages.contains(package.name));
  // A stand-in has no version of its own.
  const resolve::Pin* pin = context.request.pin(package.name);
  add_once(borrowed ? order.pip_apart : order.pip,
           pin != nullptr && context.request.libraries->doubts.contains(&package)
               ? package.name + pin->versions.str()
               : fmt::format("{}=={}", package.name, package.version));
  if (package.name == "nvidia-cuda-runtime-cu11" &&
      context.request.pin("nvidia-cuda-nvrtc-cu11") == nullptr &&
      candidate.along.empty()) {  // cuBLAS opens it, and does not require it
    order.pip.push_back(fmt::format("nvidia-cuda-nvrtc-cu11=={}", package.version));
  }
}

void add_known_limits(const Candidate& framework, const Request& request, Order& order) {
  for (const auto& [package, range] : framework.release().behaviour.works_with) {
    VersionRange both = range;
    both.narrow(request.pin(package) == nullptr ? range : request.other_limits.at(package));
    // It is a limit that only some features need, or the release would not have been chosen.
    if (both.allows_any()) {
      order.pip.push_back(package + range.str());
    } else {
      order.limits_given_up[package] = range;
    }
  }
}

std::string name_in(const std::string& spec) {
  return project::Line::parse(spec).value_or(project::Line()).requirement.name;
}

// Returns the user's packages that are installed apart, and so are left out of the rest.
Strings add_companions(const Candidate& candidate, const Context& context, Order& order) {
  const Request& request = context.request;
  const auto filled = [&](const std::string& spec) {
    return replace_all(spec, "{series}", candidate.version().series().str());
  };
  Strings apart;
  for (const facts::Companion& companion : context.facts.companions) {
    const resolve::Pin* pin = request.pin(companion.package);
    if (candidate.gpu_package()->name != companion.beside->name || pin == nullptr || !pin->line ||
        !companion.releases.allows(candidate.version()) ||
        !(companion.distributions.empty() || has(companion.distributions, order.distribution))) {
      continue;
    }
    for (const auto& spec : companion.also) {
      // The user's own choice stands.
      const auto ours = project::Line::parse(filled(spec)).value_or(project::Line()).requirement;
      if (const resolve::Pin* own = request.pin(ours.name);
          own == nullptr || own->versions.meets(ours.versions)) {
        order.pip.push_back(filled(spec));
      }
    }
    for (const auto& spec : pin->is_locked ? Strings() : companion.apart) {
      const std::string name = name_in(filled(spec));
      const resolve::Pin* own = request.pin(name);
      if (own == nullptr) {
        order.pip_apart.push_back(filled(spec));
      } else {
        order.pip_apart.push_back(own->line && (own->is_direct() || own->places.size() == 1)
                                      ? own->line->text
                                      : name + own->versions.str());
        apart.push_back(name);
        order.why_not_one_list = name + " would bring a second TensorFlow";
      }
    }
  }
  return apart;
}

void add_other_packages(const Choice& choice, const Context& context, Order& order) {
  Strings left_out = add_companions(choice.candidate, context, order);
  append(left_out, order.replaced);
  for (const auto& [spec, name] : context.request.other_packages) {
    if (!has(left_out, name)) {
      order.others.push_back(spec);
    }
  }
  add_files(context.request, left_out, choice.toolchain.prefix, order);
  append(order.pip, order.others);
}

}  // namespace

Order order_for(const Choice& choice, const Context& context) {
  const Candidate& candidate = choice.candidate;
  const Request& request = context.request;
  Order order;
  resolve::Packages pinned;  // by PyTorch itself
  for (const Candidate* framework : candidate.all()) {
    if (framework->gpu_package()->name == kTorch) {
      add_torch(*framework, choice.toolchain.python, context, order);
      pinned = framework->packages();
    } else if (framework->gpu_package()->name == kJax) {
      add_jax(*framework, request, order);
    } else {
      choose_distribution(*framework, context, order);
      order.pip.push_back(framework_argument(*framework, order.distribution, request));
    }
    add_known_limits(*framework, request, order);
  }
  for (const Candidate* framework : candidate.all()) {
    for (const Package* package : framework->packages()) {
      if (package->origin == Package::Origin::conda) {
        order.conda.push_back(fmt::format("{}={}", package->name, package->version));
      } else if (package->origin == Package::Origin::pip && !has(pinned, package)) {
        add_pip_package(*package, *framework, context, order);
      }
    }
  }
  if (!request.kernel_folder.empty()) {
    order.pip.emplace_back("ipykernel");
  }
  add_other_packages(choice, context, order);
  order.ceilings = ceilings(candidate, order, context);
  return order;
}

}  // namespace gpuready::install
