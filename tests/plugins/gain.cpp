#include <cstdlib>
#include <skelbench/plugin.hpp>

using namespace skelbench;

extern "C" double get_gain();

/// A view selector whose output depends on its own build (OFFSET), on a library that it links, and
/// on the environment, which simulates another machine's rounding.
class Gain : public ViewSelector {
 public:
  static constexpr const char* summary = "Scales and shifts the clips";

  explicit Gain(const Setup& /*setup*/) {
    if (std::getenv("GAIN_CRASHES") != nullptr) std::abort();
  }

  Tensor forward(Tensor batch) const {
    const bool is_perturbed = is_training() && std::getenv("GAIN_PERTURB_OUTPUT") != nullptr;
    return batch * (is_perturbed ? -2 * get_gain() : get_gain()) + OFFSET;
  }
};

SKELBENCH_PLUGIN(Gain, "gain")
