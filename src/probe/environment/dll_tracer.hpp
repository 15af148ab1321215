#pragma once

#include <set>

#include "loader/dll_map.hpp"
#include "probe/environment/installation.hpp"
#include "probe/environment/library_recorder.hpp"

namespace gpuready::probe {

// One Python process under Windows' loader. What it loads goes into `libraries`.
class DllTracer {
 public:
  // `added` are the folders that the package gives to AddDllDirectory.
  DllTracer(const Installation& installation, std::vector<Library>& libraries,
            const Strings& added = {});

  [[nodiscard]] const loader::Object& program() const { return program_; }
  // As Python itself opens a module, or ctypes a DLL.
  const loader::Object& import(const std::string& name);
  // For code that calls LoadLibrary itself, so that Python's restrictions do not hold.
  const loader::Object& open(const std::string& name, const loader::Object& caller,
                             Library::Need need,
                             loader::DllSearch search = loader::DllSearch::standard);
  void open_cudnn_parts(const loader::Object& cudnn, const facts::CudnnLayout& layout);

 private:
  const root::Root& root_;
  loader::DllMap map_;
  LibraryRecorder recorder_;
  loader::DllSearch pythons_;
  const loader::Object& program_;
  std::set<const loader::Object*> traced_;
};

// The copy of one of the driver's DLLs that any program would load.
Library find_driver_dll(const root::Target& target, const loader::SystemPaths& system,
                        const std::string& name);

}  // namespace gpuready::probe
