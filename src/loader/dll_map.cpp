#include "loader/dll_map.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"

namespace gpuready::loader {
namespace {

using State = Library::State;

// Windows maps these names to its own DLLs before it looks at any folder.
bool is_api_set(const std::string& name) {
  return matches(name, "(?i)^(api|ext)-ms-");
}

// Whether the search ends here. It goes on past a 32-bit DLL.
bool try_dll(const root::Root& root, const SearchPlace& place, Object& object) {
  const std::string path = join_path(place.directory, object.name);
  if (!root.is_file(path)) {
    return false;
  }
  auto pe = root.open(path).and_then([](const auto& file) { return binary::read_pe(*file); });
  const bool foreign = pe && !pe->is_x86_64;
  if (foreign && object.state != State::missing) {
    return false;
  }
  object.path = normal_path(path);
  object.real_path = root.real_path(path);
  object.rule = place.rule;
  if (!pe || foreign) {
    object.state = State::damaged;
    object.problem = foreign ? "it is not a DLL for 64-bit programs" : pe.error().message;
    return !foreign;
  }
  object.state = State::loaded;
  object.problem.clear();
  object.pe = std::move(*pe);
  return true;
}

}  // namespace

const Object* DllMap::find_loaded(const std::string& name) const {
  const auto found = std::ranges::find_if(objects_, [&](const Object& object) {
    return object.in_process &&
           lower(file_name(name) == name ? file_name(object.path) : object.path) == lower(name);
  });
  return found == objects_.end() ? nullptr : &*found;
}

std::vector<SearchPlace> DllMap::order(const std::string& name, DllSearch search) const {
  const os::LoaderSettings& system = places_.system;
  const bool by_path = file_name(name) != name && search != DllSearch::standard;
  std::vector<SearchPlace> places;
  if (by_path) {
    places.push_back({"its own folder", parent_path(name)});
  }
  if (!by_path || search == DllSearch::restricted) {
    places.push_back({"the program's folder", places_.program});
  }
  for (const auto& folder : search == DllSearch::restricted ? places_.added : Strings()) {
    places.push_back({"added folders", folder});
  }
  const size_t first_of_windows = places.size();
  places.push_back({"Windows' folders", system.system_folder});
  if (search == DllSearch::restricted || places_.packaged) {
    return places;
  }
  places.push_back({"Windows' folders", join_path(system.windows_folder, "System")});
  places.push_back({"Windows' folders", system.windows_folder});
  places.insert(
      system.safe_search ? places.end() : places.begin() + static_cast<ptrdiff_t>(first_of_windows),
      {"the current folder", places_.current});
  for (const auto& folder : places_.path) {
    places.push_back({"PATH", folder});
  }
  return places;
}

// Such a DLL is taken to be whole. The Visual C++ runtime and NVIDIA's files are put there too.
bool DllMap::is_windows_own(const Object& object) const {
  return same_path(parent_path(object.path), places_.system.system_folder) &&
         !matches(object.name, R"((?i)^(msvcp|vcruntime|concrt)1|64_\d|^zlibwapi)");
}

const Object* DllMap::load(const std::string& name, const Object* requester,
                           const std::vector<SearchPlace>& places, Opened& opened) {
  if (const Object* loaded = find_loaded(name)) {
    return loaded;
  }
  Object& object = objects_.emplace_back(Object{.name = name, .requester = requester});
  opened.added.push_back(&object);
  for (const SearchPlace& place :
       file_name(name) == name ? places : std::vector<SearchPlace>{{"its path", ""}}) {
    object.searched.push_back(place);
    if (try_dll(root_, place, object)) {
      break;
    }
  }
  object.in_process = object.state == State::loaded;
  for (const auto& import : is_windows_own(object) ? Strings() : object.pe.imports) {
    if (!is_api_set(import)) {
      load(import, &object, places, opened);
    }
  }
  return &object;
}

Opened DllMap::open(const std::string& name, DllSearch search, const Object* caller) {
  const size_t before = objects_.size();
  const std::string normal = normal_path(name);
  Opened opened;
  opened.object = load(normal, caller, order(normal, search), opened);
  opened.succeeded = std::ranges::all_of(opened.added, &Object::in_process);
  for (size_t index = before; index < objects_.size(); ++index) {
    objects_[index].in_process = opened.succeeded;
  }
  return opened;
}

}  // namespace gpuready::loader
