#include <skelbench/plugin.hpp>

using namespace skelbench;

class MyObjective : public Objective {
 public:
  static constexpr const char* summary = "Cross-entropy of a linear classifier with scaled scores";
  /// Other flags: SB_NEEDS_VIEWS (several views of each take) and SB_NEEDS_PARTS.
  static constexpr uint64_t needs = SB_NEEDS_LABELS;

  static void describe(Options& options) {
    options.real("scale", 1, "Multiplier of the class scores").within(0, 100);
  }

  explicit MyObjective(const Setup& setup) : scale_(setup.real("scale")) {
    const Tensor zeros = Tensor::zeros({setup.classes(), setup.input().channels});
    weight_ = setup.parameter("weight", op("normal_", zeros, 0, 0.01));
    setup.add_loss("cross_entropy");
  }

  /// Optional: enables `evaluate: [classifier]` and `predict`. `features` is [clips, channels].
  Tensor classify(Tensor features) const { return op("linear", features, weight_) * scale_; }

  /// Returns one loss per add_loss call. The batch's features are [views, clips, channels].
  Tensor losses(const Batch& batch) const {
    const Tensor scores = classify(op("select.int", batch.features, 0, 0));
    return op("unsqueeze", op("cross_entropy_loss", scores, batch.labels), 0);
  }

 private:
  double scale_;
  Tensor weight_;
};

SKELBENCH_PLUGIN(MyObjective, "my_objective")
