#pragma once

#include "algorithms/algorithms.hpp"

namespace skelbench::optimizers::sgd {

inline const Registrar<OptimizerDeclaration> kDeclaration(
    "sgd",
    {.summary = "Stochastic gradient descent",
     .options = {make_learning_rate_option(0.1), Option::real("momentum", 0.9, 0, 1, "Momentum"),
                 Option::flag("nesterov", true, "Use Nesterov's momentum"),
                 make_weight_decay_option(1e-4)}});

}  // namespace skelbench::optimizers::sgd

#ifdef SKELBENCH_WITH_TORCH
#include <ATen/ATen.h>

#include "training/optimizer.hpp"

namespace skelbench::optimizers::sgd {

class Sgd final : public UpdateRule {
 public:
  explicit Sgd(const Json& options)
      : momentum_(options.at("momentum")), nesterov_(options.at("nesterov")) {}

  TensorMap create_state(const at::Tensor& parameter) const override {
    return {{"momentum", at::zeros_like(parameter)}};
  }

  void update(const ParameterGroup& group) const override {
    at::_fused_sgd_(group.parameters, group.gradients,
                    momentum_ > 0 ? at::TensorList(group.state.at("momentum")) : at::TensorList(),
                    group.weight_decay, momentum_, group.learning_rate, /*dampening=*/0, nesterov_,
                    /*maximize=*/false, /*is_first_step=*/false);
  }

 private:
  double momentum_;
  bool nesterov_;
};

inline const Registrar<OptimizerFactory> kFactory("sgd", [](const Json& options) {
  return std::make_unique<Sgd>(options);
});

}  // namespace skelbench::optimizers::sgd
#endif
