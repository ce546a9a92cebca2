#include <cmath>
#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Sums L / σ² + ln σ² over the losses L, with one learned ln σ² per loss (ST-Graph CRL, eq. 7).
///
/// The paper's formula (`form: printed`) is unbounded below once a loss reaches 0. The default form
/// bounds ln σ² with tanh, whose gradient, unlike a clamp's, stays nonzero. A single loss is
/// returned unweighted.
class Uncertainty : public Combiner {
 public:
  static constexpr const char* summary = "Weights each loss by a learned uncertainty";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options.choice("form", {"default", "printed"}, "printed is eq. 7 with no bound");
    options.real("bound", 3.0, "Maximum magnitude of a log-variance").above(0);
  }

  explicit Uncertainty(const Setup& setup)
      : loss_names_(setup.names()),
        is_bounded_(setup.text("form") == "default"),
        bound_(setup.real("bound")) {
    if (loss_names_.size() == 1) return;
    raw_log_variance_ =
        setup.parameter("log_variance", Tensor::zeros({std::ssize(loss_names_)}), /*decay=*/0);
  }

  Tensor forward(Tensor losses) const {
    if (loss_names_.size() == 1) return op("sum", losses);
    const Tensor log_variance =
        is_bounded_ ? op("tanh", raw_log_variance_ / bound_) * bound_ : raw_log_variance_;
    const Tensor weights = op("exp", -log_variance);
    for (size_t index = 0; index < loss_names_.size(); ++index) {
      record("weight." + loss_names_[index], op("select.int", weights, 0, index));
    }
    const Tensor terms = losses * weights + log_variance;
    if (is_bounded_) return op("sum", terms);
    // A negative loss makes the sum unbounded below. Returning -inf marks the run as diverged;
    // otherwise the features could collapse while every value stays finite.
    return op("sum", op("masked_fill.Scalar", terms, op("gt.Scalar", -losses, 0.0), -HUGE_VAL));
  }

 private:
  std::vector<std::string> loss_names_;
  bool is_bounded_;
  double bound_;
  Tensor raw_log_variance_;
};

SKELBENCH_PLUGIN(Uncertainty, "uncertainty")
