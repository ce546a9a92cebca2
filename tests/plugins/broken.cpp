// Plugins that cannot be loaded. CMake builds one plugin per macro tested below.
#include <unistd.h>

#include <skelbench/plugin.hpp>
#include <stdexcept>

#if defined(later_abi)
#undef SB_ABI_MINOR
#define SB_ABI_MINOR 99
#elif defined(other_abi)
#undef SB_ABI_MAJOR
#define SB_ABI_MAJOR 2
#elif defined(throw_on_load)
const int kStaticInitializer = []() -> int { throw std::runtime_error("no licence"); }();
#elif defined(hang_on_load)
const int kStaticInitializer = ::pause();
#elif defined(throw_once_on_load)
// Throws only if the marker file exists, and deletes it, so that the next load succeeds.
const int kStaticInitializer =
    ::unlink("throw_once") == 0 ? throw std::runtime_error("first load fails") : 0;
#endif

extern "C" void undefined_function();

class Broken : public skelbench::ViewSelector {
 public:
  static constexpr const char* summary = "Would pass clips through";

  static Tensor forward(Tensor batch) {
#if defined(missing_symbol)
    undefined_function();
#endif
    return batch;
  }
};

#if defined(other_torch)
SKELBENCH_DETAIL_PLUGIN(Broken, "broken", 11300, 1)
#elif defined(other_cuda)
#undef SB_CUDA_VERSION
#define SB_CUDA_VERSION 10020
SKELBENCH_PLUGIN(Broken, "broken")
#elif !defined(no_component)
SKELBENCH_PLUGIN(Broken, "broken")
#endif
