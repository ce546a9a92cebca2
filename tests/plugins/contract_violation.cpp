#include <random>
#include <skelbench/plugin.hpp>

using namespace skelbench;

/// Computes y = x², with the custom backward pass dx = gradient_factor * x * dy. The correct
/// `gradient_factor` is 2; with 0, backward throws.
struct Square {
  static void forward(const Buffers& inputs, Buffer output) {
    std::ranges::transform(inputs[0].values, output.values.begin(), [](float x) { return x * x; });
  }
  void backward(const Buffers& inputs, Buffer /*output*/, Buffer gradient,
                const Buffers& gradients) const {
    if (gradient_factor == 0) throw std::runtime_error("injected fault");
    for (size_t i = 0; i < gradient.values.size(); ++i)
      gradients[0].values[i] = gradient_factor * inputs[0].values[i] * gradient.values[i];
  }
  float gradient_factor;
};

/// An encoder whose `fault` option selects one contract violation for `plugins check` to detect.
class ContractViolation : public Encoder {
 public:
  static constexpr const char* summary = "Squares its input, with an optional fault";

  static void describe(Options& options) {
    options.choice("fault",
                   {"none", "shape", "crash", "nondeterministic", "mutates_input",
                    "unused_parameter", "detached_input", "wrong_gradient", "throwing_backward",
                    "mutates_in_evaluation", "unregistered_state", "unstable_operation"},
                   "The fault to inject");
  }

  explicit ContractViolation(const Setup& setup)
      : fault_(setup.text("fault")),
        gains_(setup.parameter("gains", Tensor::zeros({setup.input().channels}) + 1)),
        call_count_(setup.buffer("calls", Tensor::zeros({1}))),
        square_{fault_ == "wrong_gradient"      ? 1.0F
                : fault_ == "throwing_backward" ? 0.0F
                                                : 2.0F} {
    if (fault_ == "unused_parameter") setup.parameter("spare", Tensor::zeros({1}));
  }

  Tensor forward(Tensor batch) {
    if (fault_ == "shape" && batch.size(3) == 17) return op("slice.Tensor", batch, 3, 0, 16);
    if (fault_ == "crash" && !is_training()) std::abort();
    if (fault_ == "nondeterministic") batch = batch + std::random_device()() * 1e-10;
    if (fault_ == "mutates_input") batch.values()[0] = 7;
    if (fault_ == "detached_input") batch = op("detach", batch);
    if (fault_ == "mutates_in_evaluation") op("copy_", call_count_, call_count_ + 1);
    if (fault_ == "unregistered_state")
      batch = batch + (unregistered_step_count_ += is_training() ? 1 : 0);
    if (fault_ == "unstable_operation") batch = op("erf", batch);
    const DLTensor view = batch.view();
    const std::vector shape(view.shape, view.shape + view.ndim);
    return differentiable(square_, shape, batch * gains_);
  }

 private:
  std::string fault_;
  Tensor gains_, call_count_;
  Square square_;
  double unregistered_step_count_ = 0;
};

SKELBENCH_PLUGIN(ContractViolation, "contract_violation")
