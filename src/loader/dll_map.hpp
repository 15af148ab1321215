// Which file Windows' loader would pick for each DLL, and why. Nothing is really loaded.
// The order is that of Microsoft's "Dynamic-link library search order".
#pragma once

#include <deque>

#include "loader/object.hpp"
#include "os/inventory.hpp"
#include "root/root.hpp"

namespace gpuready::loader {

struct DllPlaces {
  os::LoaderSettings system;
  std::string program;  // its folder
  std::string current;
  Strings path;
  Strings added;          // by AddDllDirectory
  bool packaged = false;  // an app from the Store
};

// LoadLibraryEx's flags. They also hold for all that the DLL imports.
enum class DllSearch : uint8_t {
  standard,
  altered,     // LOAD_WITH_ALTERED_SEARCH_PATH: a DLL's own folder replaces the program's
  restricted,  // LOAD_LIBRARY_SEARCH_DEFAULT_DIRS and _DLL_LOAD_DIR, as Python does from 3.8
};

// The DLLs of one imagined process.
class DllMap {
 public:
  DllMap(const root::Root& root, DllPlaces places) : root_(root), places_(std::move(places)) {}

  [[nodiscard]] const Object* find_loaded(const std::string& name) const;
  // `name` is a bare name or a full path.
  Opened open(const std::string& name, DllSearch search, const Object* caller = nullptr);

 private:
  [[nodiscard]] std::vector<SearchPlace> order(const std::string& name, DllSearch search) const;
  [[nodiscard]] bool is_windows_own(const Object& object) const;
  const Object* load(const std::string& name, const Object* requester,
                     const std::vector<SearchPlace>& places, Opened& opened);

  const root::Root& root_;
  DllPlaces places_;
  std::deque<Object> objects_;
};

}  // namespace gpuready::loader
