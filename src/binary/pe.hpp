// The parts of a Windows DLL or program that say what it is and what it imports.
#pragma once

#include "binary/elf.hpp"

namespace gpuready::binary {

struct Pe {
  std::string name;  // under which it exports
  bool is_x86_64 = false;
  Strings imports;
  Strings delay_imports;  // loaded when one of their functions is first called
  std::string file_version;
  std::string description;
  std::vector<Section> sections;
};

// `head` is the first kilobyte or more of a file.
bool is_pe(std::string_view head);

Result<Pe> read_pe(RandomAccess& file);

// Reads every name: for DLLs that have few. `wanted_from` has DLLs' names in lower case.
Result<Symbols> read_pe_symbols(RandomAccess& file);

}  // namespace gpuready::binary
