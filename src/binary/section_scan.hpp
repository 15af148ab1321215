// Finding the fatbins in the sections of a file on disk, on several threads.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/stream.hpp"
#include "binary/elf.hpp"
#include "binary/fatbin.hpp"

namespace gpuready::binary {

// Where nvcc puts fatbins, one after another.
bool is_fatbin_section(const std::string& name);

Result<> visit_extent(RandomAccess& file, Extent extent, PtxSource ptx, const FatbinVisitor& visit);

// By name, for those that hold any. Several threads read `file` at once.
Result<std::map<std::string, Kernels>> scan_sections(RandomAccess& file,
                                                     const std::vector<Section>& sections,
                                                     PtxSource ptx);

}  // namespace gpuready::binary
