#include <skelbench/plugin.hpp>

using namespace skelbench;

class None : public ViewSelector {
 public:
  static constexpr const char* summary = "Passes the clips to the encoder unchanged";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static Tensor forward(Tensor batch) { return batch; }
};

SKELBENCH_PLUGIN(None, "none")
