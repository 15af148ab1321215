#include "install/toolchain.hpp"

#include "base/path.hpp"
#include "base/shell.hpp"

namespace gpuready::install {
namespace {

using Maker = Toolchain::Maker;

bool uv_supports(const Version& python) {
  return python >= Version(3, 8);
}

Step prerequisite(std::string why, action::Manual manual) {
  return {.why = std::move(why), .action = std::move(manual), .blocks_install = true};
}

Strings get_micromamba() {
  return {
      "Install micromamba, one file that needs no root (mamba or conda will do too): "
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"};
}

// The first on PATH that suits, since that is the one its owner expects.
void choose_maker(const std::vector<Version>& pythons, const Machine& machine, Toolchain& chain) {
  for (const Python& python : machine.pythons) {
    const bool by_uv = !chain.uv.empty() && uv_supports(python.version);
    if (has(pythons, python.version.series()) && (by_uv || python.can_make_venv) &&
        !python.packaged) {
      chain.maker = by_uv ? Maker::uv : Maker::venv;
      chain.python = python.version.series();
      chain.base_python = python.path;
      return;
    }
  }
  if (chain.conda.empty() && !chain.uv.empty() && uv_supports(chain.python)) {
    chain.maker = Maker::uv;
  }
}

Step missing_python(const std::vector<Version>& pythons, const Machine& machine) {
  Strings ways = get_micromamba();
  const bool lacks_venv = std::ranges::any_of(
      machine.pythons, [&](const Python& python) { return has(pythons, python.version.series()); });
  if (machine.host.is_windows()) {
    ways.emplace_back("Or install that Python from python.org. The Microsoft Store's will not do.");
  } else if (lacks_venv) {
    ways = {"This machine's Python lacks its venv module. On Debian and Ubuntu:",
            "$ sudo apt install python3-venv"};
  }
  return prerequisite(fmt::format("Get Python {} to {}, or a program that fetches it",
                                  pythons.front(), pythons.back()),
                      {.instructions = ways, .gets_conda = !lacks_venv});
}

void lay_out(Toolchain& chain, Platform platform) {
  if (platform.is_windows()) {
    chain.site_packages = join_path(chain.prefix, "Lib/site-packages");
    chain.interpreter =
        join_path(chain.prefix, chain.maker == Maker::conda ? "python.exe" : "Scripts/python.exe");
  } else {
    chain.site_packages =
        join_path(chain.prefix, fmt::format("lib/python{}/site-packages", chain.python));
    chain.interpreter = join_path(chain.prefix, "bin/python");
  }
}

}  // namespace

Step get_conda(std::string why) {
  return prerequisite(std::move(why), {.instructions = get_micromamba(), .gets_conda = true});
}

Toolchain choose_toolchain(const Candidate& candidate, const Context& context) {
  const Request& request = context.request;
  const Machine& machine = context.machine;
  const std::vector<Version> pythons = candidate.pythons();
  const bool needs_conda = candidate.uses(facts::Package::Origin::conda);
  Toolchain chain;
  chain.conda = resolve::conda_program(machine);
  chain.uv = request.installer == "pip" ? "" : resolve::installer_path(machine, {"uv"});
  if (request.installer == "uv" && chain.uv.empty()) {
    chain.uv = "uv";
    chain.prerequisites.push_back(prerequisite("Get uv", {.instructions = {"$ pipx install uv"}}));
  }
  if (request.existing) {
    const Python& python = *request.existing;
    chain.maker = Maker::existing;
    chain.python = python.version.series();
    chain.prefix = python.prefix;
    chain.site_packages = python.site_packages;
    chain.interpreter = python.path;
    // An environment is best filled by the program that it was made with.
    if (python.has_pip && python.kind != "uv" && request.installer != "uv") {
      chain.uv.clear();
    }
  } else {
    chain.python = pythons.back();
    if (!needs_conda) {
      choose_maker(pythons, machine, chain);
    }
    chain.prefix = request.prefix;
    lay_out(chain, machine.host.platform());
  }
  if (!uv_supports(chain.python)) {
    chain.uv.clear();
  }
  if (request.existing && chain.uv.empty() && !request.existing->has_pip) {
    chain.prerequisites.push_back(prerequisite(
        "Give this environment pip",
        {.instructions = {"$ " + shell_command({chain.interpreter, "-m", "ensurepip"})}}));
  }
  if (!needs_conda && chain.maker != Maker::conda) {
    chain.conda.clear();
  } else if (chain.conda.empty()) {
    chain.conda = "micromamba";
    chain.prerequisites.push_back(
        needs_conda
            ? get_conda("Get a conda program, since this release's CUDA comes from conda-forge")
            : missing_python(pythons, machine));
  }
  return chain;
}

}  // namespace gpuready::install
