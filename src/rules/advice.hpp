// Wording and fixes that several rules share.
#pragma once

#include "rules/stack.hpp"

namespace gpuready::rules {

// "GeForce RTX 3090 (compute 8.6)"
std::string gpu_title(const Gpu& gpu);
// "driver 535.183 (CUDA 12.2)"
std::string driver_title(const Driver& driver);
// "/usr/lib/libcudnn.so.9 (9.1.0), found through ld.so.cache"
std::string library_origin(const Library& library);

// Whether the GPU is too old or too new for them.
Cause cause_of_no_code(const Kernels& kernels, const Gpu& gpu);

Strings install_driver(const Machine& machine, const facts::Facts& facts,
                       const Version& at_least = {}, const std::string& framework = kTensorFlow);
std::string pip_install(const Environment& environment, const Strings& arguments);
// What `setup` must be given to keep this very build; "" where it would put another in its place.
std::string spec_of(const Build& build, const facts::Facts& facts);
// Installs what this release needs into this environment.
std::string setup_here(const Stack& stack);
std::string fix_here(const Stack& stack, const Strings& flags = {});
std::string setup_elsewhere(const std::string& framework);
// Chooses anew, in this environment, for this framework and the one that shares its libraries.
std::string setup_together(const Stack& stack, const std::string& other);
Strings reinstall_framework(const Stack& stack);
std::string reinstall_companion(const Stack& stack, const BrokenCompanion& companion);
// "name==version" of the installed package that holds this library, or "".
std::string installed_pin(const Stack& stack, const std::string& soname);
Strings reinstall(const Stack& stack, const Library& library);

// The environment's own copy of a library, when the loader picked one from elsewhere.
const LibraryCopy* hidden_copy(const Stack& stack, const Library& library);
const LibraryCopy* own_copy(const Stack& stack, const Library& library);
// How to keep the loader from picking this file.
Strings unshadow(const Environment& environment, const std::string& path, const std::string& rule);
// Adds where the library came from. If it hides the environment's own copy, that is the cause.
Finding about_library(const Stack& stack, const Library& library, Finding finding);

}  // namespace gpuready::rules
