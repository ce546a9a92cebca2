#pragma once

#include "base/component_config.hpp"
#include "loader/call.hpp"
#include "training/safetensors.hpp"

namespace skelbench {

/// The parameters that have a gradient in this step and share their hyperparameters.
struct ParameterGroup {
  double learning_rate, weight_decay;
  std::vector<at::Tensor> parameters, gradients;
  /// The optimizer state, keyed by the names from UpdateRule::create_state. Each list is parallel
  /// to `parameters`.
  std::map<std::string, std::vector<at::Tensor>> state;
};

/// An optimizer's algorithm. The implementations are in algorithms/optimizers/.
class UpdateRule {
 public:
  virtual ~UpdateRule() = default;

  /// Returns the initial optimizer state for `parameter`. Checkpoints store it as
  /// "optimizer.PARAMETER.NAME".
  virtual TensorMap create_state(const at::Tensor& parameter) const = 0;
  /// Updates the parameters and their state in place.
  virtual void update(const ParameterGroup& group) const = 0;
};

using OptimizerFactory = std::function<std::unique_ptr<UpdateRule>(const Json& options)>;

/// Groups the trainable tensors of `model_state`, and applies the selected UpdateRule to them.
class Optimizer {
 public:
  Optimizer(const ComponentConfig& config, const std::vector<StateTensor>& model_state);

  /// Updates the parameters that have a gradient, at `lr_scale` times the learning rate, and clears
  /// their gradients.
  void step(double lr_scale);

  double get_learning_rate() const { return learning_rate_; }
  const std::vector<StateTensor>& get_state() const { return state_; }

 private:
  struct Parameter {
    at::Tensor value;
    TensorMap state;
  };

  std::unique_ptr<UpdateRule> rule_;
  double learning_rate_, weight_decay_;
  /// The parameters, grouped by their weight decay multiplier, StateTensor::decay.
  std::map<double, std::vector<Parameter>> groups_;
  std::vector<StateTensor> state_;
};

}  // namespace skelbench
