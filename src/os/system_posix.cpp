#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <malloc.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <system_error>

#include "base/regex.hpp"
#include "os/files.hpp"
#include "os/mapping_posix.hpp"
#include "os/system.hpp"

namespace gpuready::os {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

}  // namespace

void tune_allocator() {
  // glibc reserves 64 MB of addresses for each thread's arena, which `ulimit -v` may not allow.
  mallopt(M_ARENA_MAX, addresses_are_limited() ? 1 : 4);
  // Each growth of a heap stops the other threads.
  mallopt(M_TOP_PAD, 4 << 20);
}

Variables environment() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const size_t equals = text.find('='); equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

Strings arguments(int argc, char** argv) {
  return {argv + 1, argv + argc};
}

bool is_root() {
  return geteuid() == 0;
}

std::string own_executable() {
  // Without /proc, as in a bare chroot, only the name we were started by is known.
  return link_target("/proc/self/exe").value_or(program_invocation_name);
}

std::string kernel_release() {
  return system_names().release;
}

std::string processor_architecture() {
  return system_names().machine;
}

std::string glibc_version() {
  return gnu_get_libc_version();
}

uint64_t available_memory() {
  const auto number = [](const std::string& path, const char* pattern) {
    return std::strtoull(capture(read_text_or_empty(path), pattern).c_str(), nullptr, 10);
  };
  uint64_t available = number("/proc/meminfo", R"(MemAvailable:\s*(\d+))") * 1024;
  for (const auto& [root, pattern, file] :
       {std::tuple{"/sys/fs/cgroup", "(?m)^0::(.*)", "/memory.max"},
        std::tuple{"/sys/fs/cgroup/memory", ":memory:(.*)", "/memory.limit_in_bytes"}}) {
    std::string folder = root;
    Strings groups{""};
    append(groups, split(capture(read_text_or_empty("/proc/self/cgroup"), pattern), '/'));
    for (const auto& group : groups) {
      folder += "/" + group;
      if (const uint64_t limit = number(folder + file, R"(^(\d+))"); limit > 0) {
        available = available > 0 ? std::min(available, limit) : limit;
      }
    }
  }
  return available;
}

Result<> change_directory(const std::string& path) {
  if (chdir(path.c_str()) != 0) {
    return fail("cannot enter {}: {}", path, std::generic_category().message(errno));
  }
  return {};
}

Result<DynamicLibrary> DynamicLibrary::open(const std::string& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    return fail("{}", dlerror());
  }
  return DynamicLibrary(handle);
}

void* DynamicLibrary::symbol(const char* name) const {
  return dlsym(handle_, name);
}

}  // namespace gpuready::os
