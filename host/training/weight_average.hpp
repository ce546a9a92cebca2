#pragma once

#include "training/model.hpp"

namespace skelbench {

/// Averages a model over the final `fraction` of its steps: its parameters, and its backbone's
/// running statistics, which would otherwise reflect only the last few batches.
class WeightAverage {
 public:
  WeightAverage(const Model& model, double fraction, int64_t total_steps);

  /// Adds the model's current values to the running means. Must be called after each step; the call
  /// after the last step also copies the means into the model.
  void update(int64_t completed_steps) const;

  const std::vector<StateTensor>& get_state() const { return means_; }

 private:
  int64_t total_steps_, skipped_steps_;
  std::vector<at::Tensor> values_;
  std::vector<StateTensor> means_;
};

}  // namespace skelbench
