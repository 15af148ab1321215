#include "probe/host/running.hpp"

#include "base/regex.hpp"
#include "root/root.hpp"

namespace gpuready::probe {
namespace {

constexpr size_t kMostProcesses = 32;

bool has_our_settings(const std::string& folder, const GpuPackage& package) {
  const auto settings = [&](const std::string& process) {
    Strings entries = split(root::host().read(process + "/environ").value_or(""), '\0');
    std::erase_if(entries, [&](const std::string& entry) {
      return !matches(entry, "^(?:LD_|CUDA_|XLA_|PYTHON(?:PATH|HOME))") &&
             !has(package->layout.gpu_variables, entry.substr(0, entry.find('=')));
    });
    std::ranges::sort(entries);
    return entries;
  };
  return settings(folder) == settings("/proc/self");
}

std::string python_with(const GpuPackage& package, const std::string& folder) {
  const std::string prefix =
      capture(root::host().read(folder + "/maps").value_or(""),
              fmt::format(R"( (/.*)/lib(?:64)?/python[^/]*/(?:site|dist)-packages/(?:{})/\S*\.so)",
                          package->layout.folders));
  if (prefix.empty() || !has_our_settings(folder, package)) {
    return "";
  }
  // A virtual environment's interpreter is a link, which the kernel has followed.
  return root::host().exists(prefix + "/pyvenv.cfg")
             ? prefix + "/bin/python"
             : root::host().link_target(folder + "/exe").value_or("");
}

}  // namespace

void PackageLookout::look(int process) {
  const auto now = Clock::now();
  if (!python_.empty() || now < next_) {
    return;
  }
  next_ = now + std::clamp<Clock::duration>((now - start_) / 10, std::chrono::milliseconds(40),
                                            std::chrono::seconds(10));
  Strings family{std::to_string(process)};
  for (size_t i = 0; i < std::min(family.size(), kMostProcesses) && python_.empty(); ++i) {
    const std::string id = family[i];
    for (const GpuPackage& package : watched_) {
      if (python_.empty() && package->layout.watched_in_run) {
        python_ = python_with(package, "/proc/" + id);
        seen_ = python_.empty() ? GpuPackage() : package;
      }
    }
    for (const auto& thread : root::host().list(fmt::format("/proc/{}/task", id))) {
      append(family, words(root::host()
                               .read(fmt::format("/proc/{}/task/{}/children", id, thread))
                               .value_or("")));
    }
  }
}

}  // namespace gpuready::probe
