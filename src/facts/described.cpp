#include "facts/described.hpp"

#include "base/regex.hpp"

namespace gpuready::facts {

Driver describe_driver(const Facts& facts, const Version& version, const Machine& machine) {
  const DriverChoice choice = facts.driver_for(machine);
  Driver driver{.described = true,
                .version = version.known() ? version : Version(choice.newest_branch, 0),
                .module_is_open = choice.needs_open_module};
  driver.cuda = facts.cuda_of_driver(driver.version, machine.host);
  driver.libcuda.state = DriverLibrary::State::working;
  return driver;
}

Result<Host> describe_host(const Facts& facts, std::string_view text) {
  const std::string name = replace_all(replace_all(lower(text), " ", ""), "-", "");
  Host host{.architecture = "x86_64"};
  if (name == "wsl2" || name == "linux") {
    host.os = name;
    host.wsl = name == "wsl2";
    return host;
  }
  host.os = capture(name, "^([a-z]+)");
  host.os_version = Version(name.substr(host.os.size()));
  if (matches(name, "^windows(10|11)?$")) {
    return host;
  }
  const System* system = facts.system(host);
  if (system == nullptr) {
    Strings names;
    std::ranges::transform(facts.systems, std::back_inserter(names), &System::name);
    return fail(
        "no known system is called '{}'. There are {}, windows10, windows11, wsl2, "
        "and linux for any other Linux",
        text, join(names, ", "));
  }
  host.glibc = system->glibc;
  return host;
}

}  // namespace gpuready::facts
