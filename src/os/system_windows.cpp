#include <thread>

#include "os/api_windows.hpp"
#include "os/memory_file.hpp"
#include "os/system.hpp"
// It needs windows.h first.
#include <shellapi.h>

namespace gpuready::os {

Strings arguments(int /*argc*/, char** /*argv*/) {
  // No dialog may wait for a click: not ours, and not that of a child that lacks a DLL or crashes.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
  int count = 0;
  wchar_t** given = CommandLineToArgvW(GetCommandLineW(), &count);
  Strings words;
  std::transform(given + 1, given + count, std::back_inserter(words), narrow);
  LocalFree(static_cast<void*>(given));
  return words;
}

Variables environment() {
  Variables variables;
  wchar_t* block = GetEnvironmentStringsW();
  for (const wchar_t* entry = block; *entry != 0; entry += wcslen(entry) + 1) {
    const std::wstring_view text = entry;
    // Each drive's current folder is kept under a name that starts with '='.
    if (const size_t equals = text.find(L'=', 1); equals != std::wstring_view::npos) {
      std::wstring name(text.substr(0, equals));
      CharUpperW(name.data());
      variables.emplace(narrow(name), narrow(text.substr(equals + 1)));
    }
  }
  FreeEnvironmentStringsW(block);
  return variables;
}

bool is_root() {
  HANDLE token = nullptr;
  OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token);
  const Handle owned(token);
  TOKEN_ELEVATION elevation{};
  DWORD size = 0;
  GetTokenInformation(token, TokenElevation, &elevation, sizeof elevation, &size);
  return elevation.TokenIsElevated != 0;
}

std::string own_executable() {
  return our_path(
      filled_by([](wchar_t* text, DWORD size) { return GetModuleFileNameW(nullptr, text, size); }));
}

// GetVersionEx tells a program only what its manifest says that it knows.
std::string kernel_release() {
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  if (const auto ntdll = DynamicLibrary::open("ntdll.dll")) {
    ntdll->function<LONG(OSVERSIONINFOW*)>("RtlGetVersion")(&version);
  }
  return fmt::format("{}.{}.{}", version.dwMajorVersion, version.dwMinorVersion,
                     version.dwBuildNumber);
}

// An Arm machine runs this program by emulation, and hides that from the older functions.
std::string processor_architecture() {
  USHORT process = 0;
  USHORT machine = IMAGE_FILE_MACHINE_AMD64;
  if (const auto kernel = DynamicLibrary::open("kernel32.dll")) {
    if (auto* ask = kernel->function<BOOL(HANDLE, USHORT*, USHORT*)>("IsWow64Process2")) {
      ask(GetCurrentProcess(), &process, &machine);
    }
  }
  return machine == IMAGE_FILE_MACHINE_ARM64 ? "aarch64" : "x86_64";
}

std::string glibc_version() {
  return "";
}

void tune_allocator() {}

uint64_t available_memory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return status.ullAvailPhys;
}

size_t processor_count() {
  return std::max(std::thread::hardware_concurrency(), 1U);
}

Result<> change_directory(const std::string& path) {
  if (SetCurrentDirectoryW(native_path(path).c_str()) == FALSE) {
    return fail("cannot enter {}: {}", path, error_text());
  }
  return {};
}

Result<DynamicLibrary> DynamicLibrary::open(const std::string& path) {
  const std::wstring name = contains(path, "/") ? native_path(path) : wide(path);
  HMODULE handle = LoadLibraryExW(name.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (handle == nullptr) {
    return fail("{}", error_text());
  }
  return DynamicLibrary(handle);
}

void* DynamicLibrary::symbol(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace gpuready::os
