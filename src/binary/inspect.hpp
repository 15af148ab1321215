// What a binary needs and which kernels it holds. Nothing is loaded or run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "binary/elf.hpp"
#include "binary/fatbin.hpp"

namespace gpuready::binary {

struct Binary {
  std::string path;  // inside the package, if there is one
  std::string package;
  uint64_t size = 0;
  std::string soname;
  Strings needed;
  Strings delay_loaded;
  std::string file_version;
  std::string description;
  std::optional<std::string> rpath;
  std::optional<std::string> runpath;
  bool is_cubin = false;
  std::map<std::string, Kernels> sections;
  std::string problem;  // for a damaged member of a package

  // Of every section but __nv_relfatbin, whose code was only an input to the device linker.
  [[nodiscard]] Kernels kernels() const;
  // Those that a framework is judged by. A cuFFT that is linked in keeps its own among the data.
  [[nodiscard]] Kernels own_kernels() const;
};

// Fills in what an ELF or PE file's tables say, and gives its sections.
Result<std::vector<Section>> read_tables(RandomAccess& file, Binary& binary);

// One entry for an ELF, PE or fatbin file; one for each that a package holds.
Result<std::vector<Binary>> inspect(const std::string& path);

// Enough of an installed library's kernels to judge it, read as fast as its kind allows.
Result<Kernels> read_kernels(RandomAccess& file, Dispatch dispatch);

}  // namespace gpuready::binary
