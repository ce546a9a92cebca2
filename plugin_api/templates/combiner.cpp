#include <skelbench/plugin.hpp>

using namespace skelbench;

class MyCombiner : public Combiner {
 public:
  static constexpr const char* summary = "A smooth maximum (log-sum-exp) of the losses";

  static void describe(Options& options) {
    options.real("sharpness", 1, "Inverse temperature of the log-sum-exp").within(0.001, 100);
  }

  explicit MyCombiner(const Setup& setup) : sharpness_(setup.real("sharpness")) {}

  /// Reduces the vector of losses, in the order of setup.names(), to a scalar.
  Tensor forward(Tensor losses) const {
    return op("logsumexp", losses * sharpness_, list(0)) / sharpness_;
  }

 private:
  double sharpness_;
};

SKELBENCH_PLUGIN(MyCombiner, "my_combiner")
