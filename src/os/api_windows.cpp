#include "os/api_windows.hpp"

#include <fmt/core.h>

#include "base/encoding.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace gpuready::os {
namespace {

constexpr std::wstring_view kLong = LR"(\\?\)";
constexpr std::wstring_view kLongShare = LR"(\\?\UNC\)";

}  // namespace

std::wstring wide(std::string_view text) {
  std::wstring result(text.size(), L'\0');
  const auto size = static_cast<int>(text.size());
  const int length =
      MultiByteToWideChar(CP_UTF8, 0, std::to_address(text.begin()), size, result.data(), size);
  result.resize(static_cast<size_t>(length));
  return result;
}

std::string narrow(std::wstring_view text) {
  return from_utf16({reinterpret_cast<const char*>(text.data()), text.size() * sizeof(wchar_t)});
}

std::wstring native_path(const std::string& path) {
  constexpr size_t kLongestPlainFolder = 247;
  const std::wstring given = wide(path);
  std::wstring full = filled_by([&](wchar_t* text, DWORD size) {
    return GetFullPathNameW(given.c_str(), size, text, nullptr);
  });
  if (full.size() <= kLongestPlainFolder || full.starts_with(kLong)) {
    return full;
  }
  return full.starts_with(LR"(\\)") ? full.replace(0, 2, kLongShare) : full.insert(0, kLong);
}

std::string our_path(std::wstring_view path) {
  if (path.starts_with(kLongShare)) {
    return normal_path("//" + narrow(path.substr(kLongShare.size())));
  }
  return normal_path(narrow(path.substr(path.starts_with(kLong) ? kLong.size() : 0)));
}

Handle open_handle(const std::string& path, DWORD access, DWORD creation) {
  HANDLE handle = CreateFileW(native_path(path).c_str(), access,
                              FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                              creation, FILE_FLAG_BACKUP_SEMANTICS, nullptr);
  return Handle(handle == INVALID_HANDLE_VALUE ? nullptr : handle);  // NOLINT(*-int-to-ptr)
}

bool write_all(HANDLE handle, std::string_view bytes) {
  constexpr size_t kAtOnce = size_t{1} << 24U;
  for (DWORD written = 0; !bytes.empty(); bytes.remove_prefix(written)) {
    const auto count = static_cast<DWORD>(std::min(bytes.size(), kAtOnce));
    if (WriteFile(handle, std::to_address(bytes.begin()), count, &written, nullptr) == FALSE) {
      return false;
    }
  }
  return true;
}

bool is_console(HANDLE handle) {
  DWORD mode = 0;
  return GetConsoleMode(handle, &mode) != FALSE;
}

std::string error_text(DWORD code) {
  std::string text(trim(narrow(filled_by([&](wchar_t* buffer, DWORD size) {
    return FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, nullptr, code,
                          0, buffer, size / 2, nullptr);
  }))));
  text = replace_all(text.substr(0, text.find_last_not_of('.') + 1), "%1", "it");
  return fmt::format("{} (error {})", text, code);
}

}  // namespace gpuready::os
