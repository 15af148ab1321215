#include "verify/jit_cache.hpp"

#include "binary/ptx.hpp"
#include "os/files.hpp"
#include "os/terminal.hpp"
#include "verify/check.hpp"
#include "verify/driver.hpp"

namespace gpuready::verify {
namespace {

bool needs_jit(const Kernels::Images& images, const Version& gpu) {
  Kernels fatbin;
  fatbin.add(images);
  return fatbin.coverage(gpu).jit > 0;
}

// The same bytes through the same call as the package's own, so that it finds them in the cache.
Result<int> load_generated_kernels(const std::string& libcuda, const Version& gpu,
                                   const Strings& binaries) {
  TRY_ASSIGN(const auto library, os::DynamicLibrary::open(libcuda));
  const Driver cuda(library);
  TRY(cuda.start());
  int count = 0;
  for (const auto& path : binaries) {
    TRY_ASSIGN(const auto file, os::open_file(path));
    std::vector<uint64_t> positions;
    TRY(binary::list_generated_fatbins(*file, [&](uint64_t at, const Kernels::Images& images) {
      if (needs_jit(images, gpu)) {
        positions.push_back(at);
      }
    }));
    for (const uint64_t position : positions) {
      TRY_ASSIGN(const std::string fatbin, binary::read_fatbin(*file, position));
      void* module = nullptr;
      TRY(cuda.call("cuModuleLoadData", &module, fatbin.data()));
      TRY(cuda.call("cuModuleUnload", module));
      ++count;
    }
  }
  return count;
}

}  // namespace

void fill_jit_cache(const std::string& libcuda, const Version& gpu, const Strings& binaries) {
  os::print_out(report_line("jit-cache"));
  const auto count = load_generated_kernels(libcuda, gpu, binaries);
  const Check check =
      count ? Check{.end = Check::End::passed, .figures = {{"modules_compiled", *count}}}
            : Check{.detail = count.error().message};
  os::print_out(report_line("jit-cache", &check));
}

}  // namespace gpuready::verify
