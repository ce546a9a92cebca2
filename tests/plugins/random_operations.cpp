#include <skelbench/plugin.hpp>

using namespace skelbench;

class RandomOperations : public Augmentation {
 public:
  static constexpr const char* summary =
      "Adds noise from random tensor operations, not from Random";

  static Clip apply(const Clip& clip, Random& /*random*/) {
    const Tensor x = clip.tensor();
    const Tensor noise = op("rand_like", x) + op("randn_like", x) + op("normal_", op("clone", x));
    return Clip(x + x * op("dropout", noise, 0.5, true));
  }
};

SKELBENCH_PLUGIN(RandomOperations, "random_operations")
