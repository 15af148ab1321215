#include "workflow/preloading.hpp"

#include "base/path.hpp"
#include "binary/inspect.hpp"
#include "os/files.hpp"
#include "rules/advice.hpp"

namespace gpuready::workflow {
namespace {

void add_in_order(const std::string& path, Strings& waiting, Strings& ordered) {
  if (std::erase(waiting, path) == 0) {
    return;
  }
  binary::Binary tables;
  if (const auto file = os::open_file(path); !file || !binary::read_tables(**file, tables)) {
    tables.needed.clear();
  }
  for (const auto& other : Strings(waiting)) {
    if (std::ranges::any_of(tables.needed,
                            [&](const auto& it) { return same_path(it, file_name(other)); })) {
      add_in_order(other, waiting, ordered);
    }
  }
  ordered.push_back(path);
}

}  // namespace

Strings copies_to_preload(const rules::Stack& stack) {
  Strings paths;
  if (const Driver& driver = stack.machine.driver;
      !(driver.stub_libcuda + driver.hiding_libcuda).empty() &&
      driver.libcuda.state == DriverLibrary::State::working) {
    paths.push_back(driver.libcuda.path);
  }
  for (const Library& library : stack.environment.libraries) {
    // Nothing can come before LD_PRELOAD.
    if (const LibraryCopy* copy = rules::hidden_copy(stack, library);
        copy != nullptr && library.found_by != "LD_PRELOAD") {
      paths.push_back(copy->path);
    }
  }
  return paths;
}

Step preload_step(const std::string& prefix, const Strings& paths) {
  action::Write list{join_path(prefix, "gpuready/preload.txt")};
  Strings waiting = paths;
  for (const auto& line : split(os::read_text_or_empty(list.path), '\n')) {
    if (!line.empty()) {
      add_once(waiting, join_path(prefix, line));
    }
  }
  std::ranges::sort(waiting);
  Strings ordered;
  for (const auto& path : Strings(waiting)) {
    add_in_order(path, waiting, ordered);
  }
  for (const auto& path : ordered) {
    list.content += (is_inside(path, prefix) ? relative_path(path, prefix) : path) + "\n";
  }
  return {fmt::format("Load the right {}{} first, whatever the loader's path holds",
                      file_name(paths.front()),
                      paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : ""),
          list};
}

}  // namespace gpuready::workflow
