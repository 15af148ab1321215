#include "base/regex.hpp"
#include "facts/readers.hpp"

namespace gpuready::facts {
namespace {

Method read_method(Row& row) {
  Method method{.answers = row.text_map("answers"),
                .repeated = row.texts("repeated"),
                .unset = row.texts("unset"),
                .flags = row.texts("flags"),
                .conda = row.texts("conda"),
                .pip = row.texts("pip"),
                .pip_apart = row.texts("pip_apart"),
                .system_files = row.texts("system_files"),
                .target = row.text("target"),
                .packager = row.text("packager"),
                .wheels = row.text("wheels"),
                .hermetic = row.flag("hermetic"),
                .uses_nvcc = row.flag("uses_nvcc"),
                .clang = row.version("clang")};
  if (!method.target.empty() && method.packager.empty() == method.wheels.empty()) {
    row.reject("`target` goes with either `packager` or `wheels`");
  }
  const std::string setting = row.text("setting");
  if (const auto answer = match_groups(setting, R"(^(\w+)=(.*)$)")) {
    method.answers[answer->at(0)] = answer->at(1);
  } else if (!setting.empty()) {
    method.flags.push_back(setting);
  }
  const std::string why = row.text("why");
  row.each("edit", [&](Row& edit) {
    edit.require({"file", "text"});
    method.edits.push_back({edit.text("file"), edit.text("text"), edit.text("replacement"), why});
  });
  if (!why.empty() && method.edits.empty()) {
    method.reasons = {why};
  }
  if (const std::string doubt = row.text("doubt"); !doubt.empty()) {
    method.doubts = {doubt};
  }
  return method;
}

void read_adjustment(Row& row, Building& building) {
  row.require({"source"});
  const Strings when = row.texts("when");
  for (const auto& word : when) {
    if (!has(build_traits(), word.substr(word.starts_with('!') ? 1 : 0))) {
      row.reject(fmt::format("`when` has '{}', and takes {}", word, join(build_traits(), ", ")));
    }
  }
  building.adjustments.push_back({row.range("releases"), row.range("cuda"), row.range("gpu"),
                                  row.range("bazel"), when, read_method(row)});
}

}  // namespace

void read_methods(Row& file, Building& building) {
  file.require({"memory_per_job", "least_memory", "least_disk"});
  for (const auto& [key, size] : {std::pair{"memory_per_job", &building.memory_per_job},
                                  std::pair{"least_memory", &building.least_memory},
                                  std::pair{"least_disk", &building.least_disk}}) {
    *size = static_cast<uint64_t>(std::max<int64_t>(file.number(key), 1));
  }
  for (const char* table : {"era", "adjustment"}) {
    file.each(table, [&](Row& row) { read_adjustment(row, building); });
  }
}

void read_downloads(Row& file, Building& building) {
  building.addresses = file.text_map("addresses");
  file.each("conda", [&](Row& row) {
    row.require({"name", "versions", "source"});
    building.conda[row.text("name")] = row.versions("versions");
  });
  file.each("download", [&](Row& group) {
    group.require({"name", "source"});
    group.each("files", [&](Row& row) {
      row.require({"version"});
      const std::string sum = row.text("sha256");
      if (!matches(sum, "^([0-9a-f]{64})?$")) {
        row.reject("`sha256` is not 64 hexadecimal digits");
      }
      building.downloads.push_back(
          {group.text("name"), row.version("version"), row.text("url"), sum});
    });
  });
}

void read_recipes(Row& file, Building& building) {
  building.hermetic_cuda = file.versions("hermetic_cuda");
  file.each("recipe", [&](Row& row) {
    row.require({"releases", "cuda", "bazel", "oldest_gpu", "source"});
    const std::string compiler = has(row.keys(), "clang") ? "clang" : "gcc";
    row.require({compiler});
    if (row.versions("cuda").empty()) {
      row.reject("`cuda` is empty");
    }
    building.recipes.push_back(
        {row.range("releases"), row.versions("cuda"), compiler, row.version(compiler),
         row.version("bazel"), row.range("bazel_allowed"), row.version("numpy"),
         row.version("tensorrt"), row.version("oldest_gpu"), row.range("glibc")});
  });
  file.each("adjustment", [&](Row& row) { read_adjustment(row, building); });
  file.each("other_build", [&](Row& row) {
    row.require({"origin", "releases", "cuda", "targets", "spec", "source"});
    building.other_builds.push_back({row.text("origin"), row.range("releases"), row.version("cuda"),
                                     row.checked(Kernels::from_groups({{row.text("targets"), 1}})),
                                     row.text("spec")});
  });
}

}  // namespace gpuready::facts
