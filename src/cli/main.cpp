#include <cstdlib>
#include <new>

#include "cli/commands.hpp"
#include "os/private_view.hpp"
#include "os/system.hpp"
#include "os/terminal.hpp"
#include "probe/host/driver_child.hpp"
#include "verify/driver_child.hpp"
#include "verify/jit_cache.hpp"

int main(int argc, char** argv) {
  using namespace gpuready;
  os::tune_allocator();
  try {
    const Strings words = os::arguments(argc, argv);
    if (words.size() == 3 && words[0] == probe::kDriverChildFlag) {
      probe::answer_driver_query(words[1], words[2]);
      std::_Exit(0);  // a driver can also hang while it is unloaded
    }
    if (words.size() == 2 && words[0] == verify::kDriverChildFlag) {
      verify::run_driver_checks(words[1]);
      std::_Exit(0);
    }
    if (words.size() > 3 && words[0] == verify::kJitCacheFlag) {
      verify::fill_jit_cache(words[1], Version(words[2]), {words.begin() + 3, words.end()});
      std::_Exit(0);
    }
    if (words.size() > 3 && words[0] == os::kPrivateViewFlag) {
      const Result<> started = os::start_in_private_view({words[1], words[2], words[3]},
                                                         {words.begin() + 4, words.end()});
      os::print_err(started ? "" : started.error().message + "\n");
      return started ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    return static_cast<int>(cli::run(words));
  } catch (const std::bad_alloc&) {
    os::print_err("gpuready: out of memory. Free some, or raise the limit if one is set.\n");
    return static_cast<int>(cli::Exit::undecided);
  } catch (const std::exception& error) {
    os::print_err("gpuready: internal error: ");
    os::print_err(error.what());
    os::print_err("\n");
    return static_cast<int>(cli::Exit::undecided);
  }
}
