// The remedies that several rules share.
#pragma once

#include "rules/stack.hpp"

namespace gpuready::rules {

// Where no driver that new runs the GPU, it offers an older release of `package`.
Remedies install_driver(const Machine& machine, const facts::Facts& facts,
                        const Version& at_least = {}, const GpuPackage& package = {});
Install pip_install(const Environment& environment, Strings requirements,
                    Install::Mode mode = Install::Mode::meet);
Command fix_here(const Stack& stack, Command::Goal goal = Command::Goal::none);

// What `setup` must be given to keep this very build; "" where it would put another in its place.
std::string spec_of(const Build& build, const facts::Facts& facts);
// Installs what this release needs into this environment.
Remedy setup_here(const Stack& stack);
// For missing libraries that lie in the environment, where the loader does not look.
Remedy expose_own_copies(const Stack& stack);
// In a new environment.
Command setup_elsewhere(const std::string& spec);
// The same, for a package that `setup` can choose a build of; else the user must.
Remedy another_build(const GpuPackage& package, const facts::Facts& facts);
// A command for each package that `setup` can install.
Remedies setup_any(const facts::Facts& facts, const Strings& flags = {});
// Chooses anew, in this environment, for this package and the one that shares its libraries.
Command setup_together(const Stack& stack, const std::string& other);

Remedy reinstall_package(const Stack& stack);
Install reinstall_companion(const Stack& stack, const BrokenCompanion& companion);
// "name==version" of the installed package that holds this library, or "".
std::string installed_pin(const Stack& stack, const std::string& soname);
Remedy reinstall(const Stack& stack, const Library& library);

// How to keep the loader from picking this file.
Remedies unshadow(const Environment& environment, const std::string& path, const std::string& rule);

}  // namespace gpuready::rules
