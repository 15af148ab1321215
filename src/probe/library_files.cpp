#include "probe/library_files.hpp"

#include "base/path.hpp"
#include "base/regex.hpp"
#include "facts/sonames.hpp"
#include "os/files.hpp"

namespace gpuready::probe {

Strings files_in(const Strings& folders, const std::string& pattern) {
  Strings seen;
  Strings files;
  for (const auto& folder : folders) {
    if (const std::string real = os::real_path(folder); !has(seen, real)) {
      seen.push_back(real);
      append(files, os::find_in_directory(folder, pattern));
    }
  }
  std::erase_if(files, std::not_fn(os::is_file));
  return files;
}

Version version_in_header(const std::string& path) {
  const std::string name = file_name(path);
  for (const auto& [stem, header] :
       {std::pair{"libcudnn", "cudnn_version.h"}, std::pair{"libcudnn", "cudnn.h"},
        std::pair{"libnccl", "nccl.h"}, std::pair{"libnvinfer", "NvInferVersion.h"}}) {
    if (!facts::stem_of(name).starts_with(stem)) {
      continue;
    }
    const Strings numbers = capture_all(
        os::read_text_or_empty(fmt::format("{}/../include/{}", parent_path(path), header)),
        R"(#define (?:CUDNN|NCCL|NV_TENSORRT)_(?:MAJOR|MINOR|PATCH|PATCHLEVEL) +(\d+))");
    if (numbers.size() == 3 && Version(numbers[0]) == version_in_soname(name)) {
      return Version(join(numbers, "."));
    }
  }
  return {};
}

Version version_in_soname(const std::string& name) {
  return Version(capture(name, R"((?:\.so\.|64_)(\d+))"));
}

}  // namespace gpuready::probe
