#include "training/optimizer.hpp"

#define SKELBENCH_WITH_TORCH
#include "algorithms/optimizers.hpp"

namespace skelbench {

Optimizer::Optimizer(const ComponentConfig& config, const std::vector<StateTensor>& model_state)
    : rule_(Registrar<OptimizerFactory>::get_entries().at(config.name)(config.options)),
      learning_rate_(config.options.at("lr")),
      weight_decay_(config.options.at("weight_decay")) {
  for (const StateTensor& item : model_state) {
    if (!item.trainable) continue;
    const Parameter& parameter =
        groups_[item.decay].emplace_back(item.value, rule_->create_state(item.value.detach()));
    for (const auto& [name, tensor] : parameter.state)
      state_.emplace_back("optimizer." + item.name + "." + name, tensor);
  }
}

void Optimizer::step(double lr_scale) {
  const at::NoGradGuard no_grad;
  for (const auto& [decay_scale, parameters] : groups_) {
    ParameterGroup group{lr_scale * learning_rate_, decay_scale * weight_decay_};
    for (const auto& [value, state] : parameters) {
      if (!value.grad().defined()) continue;
      group.parameters.push_back(value);
      group.gradients.push_back(std::exchange(value.mutable_grad(), {}).contiguous());
      for (const auto& [name, tensor] : state) group.state[name].push_back(tensor);
    }
    if (!group.parameters.empty()) rule_->update(group);
  }
}

}  // namespace skelbench
