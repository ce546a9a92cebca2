#pragma once

#include "algorithms/algorithms.hpp"

namespace skelbench::optimizers::adamw {

inline const Registrar<OptimizerDeclaration> kDeclaration(
    "adamw", {.summary = "Adam with decoupled weight decay",
              .options = {make_learning_rate_option(1e-3), make_weight_decay_option(1e-2)}});

}  // namespace skelbench::optimizers::adamw

#ifdef SKELBENCH_WITH_TORCH
#include <ATen/ATen.h>

#include "training/optimizer.hpp"

namespace skelbench::optimizers::adamw {

class AdamW final : public UpdateRule {
 public:
  TensorMap create_state(const at::Tensor& parameter) const override {
    return {{"momentum", at::zeros_like(parameter)},
            {"second_moment", at::zeros_like(parameter)},
            {"steps", at::zeros({}, parameter.options().dtype(at::kFloat))}};
  }

  void update(const ParameterGroup& group) const override {
    at::_foreach_add_(group.state.at("steps"), 1);
    at::_fused_adamw_(group.parameters, group.gradients, group.state.at("momentum"),
                      group.state.at("second_moment"), {}, group.state.at("steps"),
                      group.learning_rate, /*beta1=*/0.9, /*beta2=*/0.999, group.weight_decay,
                      /*eps=*/1e-8, /*amsgrad=*/false, /*maximize=*/false);
  }
};

inline const Registrar<OptimizerFactory> kFactory("adamw", [](const Json& /*options*/) {
  return std::make_unique<AdamW>();
});

}  // namespace skelbench::optimizers::adamw
#endif
