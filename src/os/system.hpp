// What the operating system says of this process.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/result.hpp"
#include "base/text.hpp"

namespace gpuready::os {

using Variables = std::map<std::string, std::string>;

// To be called before any thread starts.
void tune_allocator();

// As UTF-8, without the program's name.
Strings arguments(int argc, char** argv);

// On Windows, with the names in capitals.
Variables environment();
std::string value_of(const Variables& variables, const std::string& name);
// The entries of a variable such as PATH.
Strings paths_in(const Variables& variables, const std::string& name);

// Every executable of that name on PATH, in order.
Strings find_on_path(const Variables& variables, const std::string& name);

std::string home_folder();
// A shell leaves the tilde of --prefix=~/env alone, so this does not.
std::string absolute_folder(const std::string& path);

bool is_root();
std::string own_executable();
std::string kernel_release();
std::string processor_architecture();
std::string glibc_version();
// That new programs can have without swapping, within our control group's limit. 0 if not known.
uint64_t available_memory();
Result<> change_directory(const std::string& path);

// Runs the library's code, so it is for child processes that may hang or crash. Never unloaded.
class DynamicLibrary {
 public:
  static Result<DynamicLibrary> open(const std::string& path);

  // Null if the library lacks it.
  template <typename Signature>
  [[nodiscard]] Signature* function(const char* name) const {
    return reinterpret_cast<Signature*>(symbol(name));
  }

 private:
  explicit DynamicLibrary(void* handle) : handle_(handle) {}
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;
};

}  // namespace gpuready::os
