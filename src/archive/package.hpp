// Wheels, .conda and .tar.bz2 packages, streamed: nothing is unpacked to disk.
//
// libarchive 3.6 was measured in place of this folder, and is as fast. But it gives nothing of a
// short gzip that is cut off, compares no gzip checksum, and in the C locale has no name for a zip
// entry outside ASCII.
#pragma once

#include "archive/member.hpp"

namespace gpuready::archive {

// By a file's first four bytes.
bool is_package(std::string_view head);

// Visits the files that the package would install, in the same order each time.
Result<> visit_package(const std::string& path, const Visitor& visit);

}  // namespace gpuready::archive
