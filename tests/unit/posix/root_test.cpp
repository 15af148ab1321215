// Probing with a folder as the root, which must see all that is in it and nothing else.

#include "base/path.hpp"
#include "loader/link_map.hpp"
#include "probe/probe.hpp"
#include "root/folder.hpp"
#include "support.hpp"

namespace gpuready {
namespace {

constexpr const char* kProfile = R"(format = 1
title = "Tiny"
order = 90
source = "test"
[layout]
source = "test"
cuda_file = 'core\.so'
cuda_pattern = 'libcudart\.so\.(\d+)'
[[layout.opens]]
libraries = ["libcublas.so.12", "libcurand.so.10"]
)";

class FolderRoot : public testing::Test {
 protected:
  void library(const std::string& path, const std::string& flags = "") const {
    scratch.sh(
        fmt::format("mkdir -p top{}; echo 'int x;' | gcc -xc - -xnone -shared -nostdlib -o top{} "
                    "-Wl,-soname,{},--no-as-needed {}",
                    parent_path(path), path, file_name(path), flags));
  }

  // A system Python, and a virtual environment whose interpreter is an absolute link to it.
  void make_system() const {
    scratch.write("top/usr/lib/os-release", "ID=tinyos\nVERSION_ID=\"7.1\"\n");
    scratch.write("top/usr/lib/python3.10/os.py", "");
    scratch.write("top/opt/env/pyvenv.cfg", "home = /usr/bin\nversion = 3.10.4\n");
    library("/usr/bin/python3.10");
    scratch.sh(
        "cd top; mkdir -p etc opt/env/bin opt/env/lib/python3.10/site-packages; "
        "ln -s /usr/lib/os-release etc/; ln -s /usr/bin/python3.10 opt/env/bin/python");
  }

  void make_cache(const std::string& folders) const {
    scratch.write("top/etc/ld.so.conf", folders);
    scratch.sh("/sbin/ldconfig -X -i -r \"$PWD/top\"");
  }

  Scratch scratch;
  root::Folder folder{scratch / "top"};
  root::Target target{.root = &folder, .variables = {{"PATH", "/usr/bin"}}};
};

TEST_F(FolderRoot, LinksAreResolvedInsideIt) {
  scratch.write("top/a/b/file", "inside");
  scratch.sh("cd top; ln -s /a/b absolute; ln -s ../../../../a a/b/up; ln -s loop loop");

  EXPECT_EQ(folder.text("/absolute/file"), "inside");
  EXPECT_EQ(folder.real_path("/absolute/up/b/./file"), "/a/b/file");
  EXPECT_EQ(folder.real_path("/absolute/.."), "/a");
  EXPECT_EQ(folder.link_target("/absolute/up"), "../../../../a");
  EXPECT_EQ(folder.file_size("absolute/file"), 6U);
  EXPECT_THAT(folder.list("/absolute"), ElementsAre("file", "up"));
  EXPECT_EQ(folder.text_from("/absolute/file", "si", 3), "sid");
  for (const char* path : {"", "/loop", "/a/b/file/..", "/gone/../a"}) {
    EXPECT_FALSE(folder.exists(path)) << path;
  }
}

TEST_F(FolderRoot, NothingOutsideItIsSeen) {
  scratch.write("secret", "outside");
  scratch.sh(
      "mkdir top; cd top; ln -s ../secret relative; ln -s \"$(dirname \"$PWD\")/secret\" absolute; "
      "ln -s .. up; mkfifo pipe");
  ASSERT_EQ(root::host().text(scratch / "top/absolute"), "outside");

  for (const char* path :
       {"/relative", "/absolute", "/../secret", "/up/secret", "../secret", "/etc"}) {
    EXPECT_FALSE(folder.exists(path)) << path;
    EXPECT_FALSE(folder.open(path)) << path;
    EXPECT_FALSE(folder.read(path)) << path;
  }
  EXPECT_EQ(folder.list("/up/.."), folder.list("/"));
  EXPECT_FALSE(folder.read("/pipe"));
  EXPECT_FALSE(target.run({{"/bin/true"}}, std::chrono::seconds(5)).succeeded());
}

TEST_F(FolderRoot, TheLoaderGoesByItsCacheAndItsFolders) {
  make_system();
  library("/opt/vendor/libcached.so.1");
  library("/opt/near/libnear.so.1");
  library("/opt/user/libuser.so",
          "top/opt/near/libnear.so.1 top/opt/vendor/libcached.so.1 -Wl,-rpath,'$ORIGIN/../link'");
  scratch.sh("ln -s /opt/near top/opt/link");
  make_cache("/opt/vendor\n");
  target.variables["LD_LIBRARY_PATH"] = "user";
  target.working_folder = "/opt";

  const loader::SystemPaths system = loader::read_system_paths(target);
  loader::LinkMap map(target, system, "/opt/env/bin/python");
  EXPECT_EQ(map.program().real_path, "/usr/bin/python3.10");
  ASSERT_TRUE(map.open("libuser.so", map.program()).succeeded);
  EXPECT_EQ(map.find_loaded("libnear.so.1")->real_path, "/opt/near/libnear.so.1");
  EXPECT_EQ(map.find_loaded("libcached.so.1")->rule, "ld.so.cache");
  EXPECT_FALSE(map.open("libc.so.6", map.program()).succeeded);
}

TEST_F(FolderRoot, AMachineIsProbedFromItsFiles) {
  make_system();
  scratch.write("top/lib64/libc.so.6", "..GNU C Library (Tiny) stable release version 2.31.\n");
  scratch.write("top/usr/local/cuda-12.4/version.txt", "CUDA Version 12.4.1");
  scratch.write("top/usr/local/cuda-12.4/bin/ptxas",
                "..Cuda compilation tools, release 12.4, V12.4.131\n");
  library("/usr/local/cuda-12.4/lib64/libcudart.so.12");
  library("/usr/local/cuda-12.4/lib64/libcublas.so.12");
  scratch.sh("ln -s /usr/local/cuda-12.4 top/usr/local/cuda");
  make_cache("/usr/local/cuda/lib64\n");
  scratch.write("top/opt/env/lib/python3.10/site-packages/work.pth",
                "# a comment\nimport os\n/work\n");
  scratch.write("top/work/tiny/__init__.py", "");
  scratch.write("top/work/tiny-1.2.dist-info/METADATA", "Name: tiny\n");
  library("/work/tiny/core.so", "top/usr/local/cuda-12.4/lib64/libcudart.so.12");
  scratch.write("facts/packages/tiny/profile.toml", kProfile);
  target.variables["VIRTUAL_ENV"] = "/opt/env";

  const Machine machine =
      probe::probe_machine(target, {.python = value(probe::choose_python(target, ""))},
                           value(facts::load({}, scratch / "facts")));

  EXPECT_EQ(machine.host.os, "tinyos");
  EXPECT_EQ(machine.host.glibc.str(), "2.31");
  EXPECT_FALSE(machine.host.kernel.known());
  EXPECT_EQ(machine.default_toolkit, "/usr/local/cuda-12.4");
  ASSERT_EQ(machine.ptxas.size(), 1U);
  EXPECT_EQ(machine.ptxas[0].version.str(), "12.4.131");
  EXPECT_THAT(machine.compilers, IsEmpty());
  ASSERT_EQ(machine.pythons.size(), 1U);
  EXPECT_EQ(machine.pythons[0].kind, "system");

  const Environment environment = machine.environments().front();
  EXPECT_EQ(environment.python.version.str(), "3.10.4");
  EXPECT_EQ(environment.python.prefix, "/opt/env");
  EXPECT_EQ(environment.framework_path, "/work/tiny");
  const Build build = environment.build.value_or(Build());
  EXPECT_EQ(build.title(), "Tiny 1.2");
  EXPECT_EQ(build.cuda.major(), 12);
  std::map<std::string, std::string> paths;
  for (const Library& library : environment.libraries) {
    paths[library.soname] = library.path;
  }
  EXPECT_EQ(paths, (std::map<std::string, std::string>{
                       {"libcudart.so.12", "/usr/local/cuda/lib64/libcudart.so.12"},
                       {"libcublas.so.12", "/usr/local/cuda/lib64/libcublas.so.12"},
                       {"libcurand.so.10", ""},
                       {"libcuda.so.1", ""}}));
}

TEST_F(FolderRoot, ACondaPythonIsToldByItsRecords) {
  library("/opt/conda/bin/python3.9");
  scratch.sh("ln -s python3.9 top/opt/conda/bin/python");
  scratch.write("top/opt/conda/conda-meta/python-3.9.18-h0755675_1_cpython.json", "{}");
  scratch.write("top/opt/conda/lib/python3.9/site-packages/pip/__init__.py", "");
  EXPECT_THAT(error_of(probe::read_python(target, "/opt/conda/bin/python")),
              HasSubstr("no standard library"));

  scratch.write("top/opt/conda/lib/python3.9/os.py", "");
  const Python python = value(probe::read_python(target, "/opt/conda/bin/python")).python;
  EXPECT_EQ(python.kind, "conda");
  EXPECT_EQ(python.version.str(), "3.9.18");
  EXPECT_EQ(python.site_packages, "/opt/conda/lib/python3.9/site-packages");
  EXPECT_TRUE(python.has_pip);
}

TEST(ReadPython, AgreesWithTheRealOne) {
  const Scratch scratch;
  scratch.sh(
      "python3 -m venv --without-pip plain; "
      "python3 -m venv --without-pip --copies --system-site-packages open; mkdir extra; "
      "for site in plain/lib/python*/site-packages; do echo ../../../../extra > $site/extra.pth; "
      "done");
  const root::Target host = root::host_target();
  const auto folders = [](Strings path) {
    std::erase_if(path, [](const std::string& it) { return !root::host().is_directory(it); });
    return root::host().distinct(path);
  };
  for (const auto& path : {scratch / "plain/bin/python", scratch / "open/bin/python",
                           host.find_program("python3").at(0)}) {
    const probe::Interpreter asked = value(probe::ask_python(path, std::chrono::seconds(60)));
    const probe::Interpreter read = value(probe::read_python(host, asked.executable));
    const auto told = [](const Python& it) {
      return std::tuple(it.version.series().str(), it.kind, it.prefix, it.has_pip, it.can_make_venv,
                        it.externally_managed);
    };
    EXPECT_EQ(told(read.python), told(asked.python)) << path;
    EXPECT_EQ(folders(read.import_path), folders(asked.import_path)) << path;
  }
}

}  // namespace
}  // namespace gpuready
