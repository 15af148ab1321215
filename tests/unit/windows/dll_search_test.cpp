// Each prediction is held against what LoadLibrary really does.

#include "base/path.hpp"
#include "built.hpp"
#include "loader/dll_map.hpp"
#include "os/changes.hpp"
#include "os/files.hpp"
#include "os/process.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

using loader::DllSearch;

class DllSearchOrder : public testing::Test {
 protected:
  void SetUp() override {
    put("child.exe", "program");
    for (const char* folder : {"current", "added"}) {
      EXPECT_TRUE(os::make_directories(scratch / folder));
    }
    places = {.system = os::loader_settings(),
              .program = scratch / "program",
              .current = scratch / "current",
              .added = {scratch / "added"}};
  }

  void TearDown() override {
    for (const auto& file : files) {
      EXPECT_TRUE(os::remove_tree(file));
    }
  }

  std::string put(const std::string& name, const std::string& folder, std::string content = "") {
    files.push_back(join_path(join_path(scratch.path(), folder), name));
    content = content.empty() ? value(os::read_file(built(lower(name)))) : content;
    EXPECT_TRUE(os::write_file(files.back(), content));
    return files.back();
  }

  // The folder of the leaf.dll that ends up loaded, or "". It fails unless both agree.
  std::string pick(const Strings& names, DllSearch search) {
    places.path = os::paths_in({{"PATH", path}}, "PATH");
    loader::DllMap map(root::host(), places);
    for (const auto& name : names) {
      map.open(name, search);
    }
    const loader::Object* leaf = map.find_loaded("leaf.dll");
    const std::string predicted = leaf != nullptr ? leaf->path : "";

    const bool by_path = file_name(names.back()) != names.back();
    const std::map<DllSearch, int> flags{{DllSearch::standard, 0},
                                         {DllSearch::altered, 0x8},
                                         {DllSearch::restricted, by_path ? 0x1100 : 0x1000}};
    Strings argv{scratch / "program/child.exe", "load", std::to_string(flags.at(search)),
                 places.added.front()};
    append(argv, names);
    const auto real = os::run_captured(
        {argv, {{"PATH", replace_all(path, "/", "\\")}}, places.current}, std::chrono::seconds(60));
    EXPECT_TRUE(real.succeeded()) << real.describe();
    EXPECT_EQ(lower(predicted), lower(real.out));
    return predicted.empty() ? "" : lower(file_name(parent_path(predicted)));
  }

  // The folders in the order of their use, as each winner is removed in turn.
  Strings order(const std::string& name, DllSearch search) {
    const std::string& windows = places.system.windows_folder;
    std::map<std::string, std::string> copies;
    for (const auto& folder : Strings{"program", "current", "added", "own", "first", "second",
                                      places.system.system_folder, windows + "/system", windows}) {
      copies[lower(file_name(folder))] = put("leaf.dll", folder);
    }
    Strings found;
    for (std::string folder; !(folder = pick({name}, search)).empty();) {
      found.push_back(folder);
      EXPECT_TRUE(os::remove_tree(copies.at(folder)));
    }
    return found;
  }

  Scratch scratch;
  std::string path = scratch / "first" + ";;" + scratch / "second/";
  loader::DllPlaces places;
  Strings files;
};

TEST_F(DllSearchOrder, OfABareName) {
  const Strings expected{"program", "system32", "system", "windows", "current", "first", "second"};
  EXPECT_EQ(order("leaf.dll", DllSearch::standard), expected);
  EXPECT_EQ(order("leaf.dll", DllSearch::altered), expected) << "as TensorFlow asks";
}

TEST_F(DllSearchOrder, OfAModulesImportsBeforePython38) {
  EXPECT_THAT(order(put("branch.dll", "own"), DllSearch::altered),
              ElementsAre("own", "system32", "system", "windows", "current", "first", "second"));
}

TEST_F(DllSearchOrder, OfAModulesImportsFromPython38) {
  EXPECT_THAT(order(put("branch.dll", "own"), DllSearch::restricted),
              ElementsAre("own", "program", "added", "system32"));
}

TEST_F(DllSearchOrder, OfCtypesFromPython38) {
  EXPECT_THAT(order("leaf.dll", DllSearch::restricted),
              ElementsAre("program", "added", "system32"));
}

TEST_F(DllSearchOrder, ADllOnPathGetsItsImportsFromTheFrontOfPath) {
  put("branch.dll", "second");
  put("leaf.dll", "second");
  put("leaf.dll", "first");
  EXPECT_EQ(pick({"branch.dll"}, DllSearch::altered), "first");
}

TEST_F(DllSearchOrder, WhatIsLoadedWinsInAnyCase) {
  put("leaf.dll", "program");
  put("BRANCH.DLL", "first");
  EXPECT_EQ(pick({put("LEAF.dll", "own"), "Branch.dll"}, DllSearch::standard), "own");
}

TEST_F(DllSearchOrder, A32BitDllIsPassedOver) {
  put("leaf.dll", "first", value(os::read_file(built("leaf32.dll"))));
  EXPECT_EQ(pick({"leaf.dll"}, DllSearch::standard), "");
  put("leaf.dll", "second");
  EXPECT_EQ(pick({"leaf.dll"}, DllSearch::standard), "second");
}

TEST_F(DllSearchOrder, ADamagedDllEndsTheSearch) {
  put("leaf.dll", "first", "<html>Please log in</html>");
  put("leaf.dll", "second");
  EXPECT_EQ(pick({"leaf.dll"}, DllSearch::standard), "");
}

TEST_F(DllSearchOrder, QuotesInPathAreTakenAsTheyAre) {
  put("leaf.dll", "first");
  put("leaf.dll", "second");
  path = fmt::format(R"("{}";{})", scratch / "first", scratch / "second");
  EXPECT_EQ(pick({"leaf.dll"}, DllSearch::standard), "second");
}

// Wine has no packaged apps.
TEST_F(DllSearchOrder, AnAppFromTheStoreDoesNotSearchPath) {
  places.path = {parent_path(put("leaf.dll", "first"))};
  EXPECT_TRUE(loader::DllMap(root::host(), places).open("leaf.dll", DllSearch::standard).succeeded);
  places.packaged = true;
  EXPECT_FALSE(
      loader::DllMap(root::host(), places).open("leaf.dll", DllSearch::standard).succeeded);
}

}  // namespace
}  // namespace gpuready
