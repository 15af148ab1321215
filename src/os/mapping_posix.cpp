#include "os/mapping_posix.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>

namespace gpuready::os {
namespace {

// Mapped pages count as the program's memory, however many threads read.
constexpr size_t kMostMappings = 16;

struct MappedPages {
  std::atomic<bool> taken;
  std::atomic<char*> start;
  std::atomic<size_t> length;
  std::atomic<bool> lost;
};

std::array<MappedPages, kMostMappings> mapped_pages;
struct sigaction earlier_bus_action;

// A page that a failing disk or a shortened file cannot supply raises SIGBUS. With zeros in its
// place the reader goes on, to report an error.
void on_bus_error(int number, siginfo_t* info, void* /*context*/) {
  const char* address = info->si_code > 0 ? static_cast<char*>(info->si_addr) : nullptr;
  for (MappedPages& pages : mapped_pages) {
    char* start = pages.start;
    const size_t length = pages.length;
    // Another thread may have reused the entry between the two loads.
    if (start != nullptr && start == pages.start && address >= start && address < start + length &&
        mmap(start, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start) {
      pages.lost = true;
      return;
    }
  }
  sigaction(number, &earlier_bus_action, nullptr);
  static_cast<void>(raise(number));
}

bool catches_bus_errors() {
  static const bool installed = [] {
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO;
    return sigaction(SIGBUS, &action, &earlier_bus_action) == 0;
  }();
  sigset_t blocked;
  return installed && pthread_sigmask(SIG_BLOCK, nullptr, &blocked) == 0 &&
         sigismember(&blocked, SIGBUS) == 0;
}

class MappedPart final : public Mapping {
 public:
  MappedPart(MappedPages& pages, size_t skipped) : pages_(pages), skipped_(skipped) {}
  ~MappedPart() override {
    munmap(pages_.start.exchange(nullptr), pages_.length);
    pages_.taken = false;
  }

  [[nodiscard]] std::string_view bytes() const override {
    return {pages_.start + skipped_, pages_.length - skipped_};
  }
  [[nodiscard]] bool intact() const override { return !pages_.lost; }
  void release() override { madvise(pages_.start, pages_.length, MADV_DONTNEED); }

 private:
  MappedPages& pages_;
  size_t skipped_;
};

}  // namespace

bool addresses_are_limited() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

std::unique_ptr<Mapping> map_part(int descriptor, uint64_t offset, size_t length) {
  if (addresses_are_limited() || !catches_bus_errors()) {
    return nullptr;
  }
  const size_t skipped = offset % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  for (MappedPages& pages : mapped_pages) {
    if (pages.taken.exchange(true)) {
      continue;
    }
    void* start = mmap(nullptr, skipped + length, PROT_READ, MAP_PRIVATE, descriptor,
                       static_cast<off_t>(offset - skipped));
    if (start == MAP_FAILED) {
      pages.taken = false;
      break;
    }
    pages.lost = false;
    pages.length = skipped + length;
    pages.start = static_cast<char*>(start);
    return std::make_unique<MappedPart>(pages, skipped);
  }
  return nullptr;
}

}  // namespace gpuready::os
