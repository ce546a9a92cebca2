#include <skelbench/plugin.hpp>

using namespace skelbench;

class Linear : public Combiner {
 public:
  static constexpr const char* summary = "Adds the losses with fixed weights";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options.reals("weights", {}, "One weight per loss, in the objective's order; all 1 if empty")
        .at_least(0);
  }

  explicit Linear(const Setup& setup) {
    const std::vector<std::string> loss_names = setup.names();
    std::vector<double> weights = setup.reals("weights");
    if (weights.empty()) weights.assign(loss_names.size(), 1);
    if (weights.size() != loss_names.size()) {
      std::string message = "weights needs one number for each of these losses:";
      for (const std::string& name : loss_names) message.append(" ").append(name);
      throw std::invalid_argument(message);
    }
    const Tensor initial = Tensor::zeros({std::ssize(weights)});
    std::ranges::copy(weights, initial.values().begin());
    weights_ = setup.buffer("weights", initial);
  }

  Tensor forward(Tensor losses) const { return op("sum", losses * weights_); }

 private:
  Tensor weights_;
};

SKELBENCH_PLUGIN(Linear, "linear")
