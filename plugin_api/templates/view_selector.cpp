#include <skelbench/plugin.hpp>

using namespace skelbench;

class MyViewSelector : public ViewSelector {
 public:
  static constexpr const char* summary = "Multiplies each joint by a learned gain";

  static void describe(Options& options) {
    options.real("initial", 1, "Initial value of each gain").within(-100, 100);
  }

  explicit MyViewSelector(const Setup& setup)
      : gains_(setup.parameter("gains",
                               Tensor::zeros({setup.input().joints, 1}) + setup.real("initial"))) {}

  /// The batch is [clips, persons, frames, joints, channels].
  Tensor forward(Tensor batch) const { return batch * gains_; }

 private:
  Tensor gains_;
};

SKELBENCH_PLUGIN(MyViewSelector, "my_view_selector")
