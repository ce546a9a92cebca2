#include "training/weight_average.hpp"

#include <ATen/ATen.h>

#include "algorithms/algorithms.hpp"

namespace skelbench {

WeightAverage::WeightAverage(const Model& model, double fraction, int64_t total_steps)
    : total_steps_(total_steps),
      skipped_steps_(total_steps - convert_to_steps(fraction, total_steps)) {
  if (skipped_steps_ == total_steps_) return;
  const std::vector<StateTensor> backbone = model.get_backbone_state();
  for (const StateTensor& state : model.get_state()) {
    const bool in_backbone = std::ranges::count(backbone, state.name, &StateTensor::name) > 0;
    if (!state.value.is_floating_point() || !(state.trainable || in_backbone)) continue;
    values_.push_back(state.value);
    means_.push_back({"average." + state.name, at::zeros_like(state.value)});
  }
}

void WeightAverage::update(int64_t completed_steps) const {
  if (completed_steps <= skipped_steps_) return;
  const at::NoGradGuard no_grad;
  for (size_t i = 0; i < values_.size(); ++i) {
    means_[i].value.lerp_(values_[i], 1 / static_cast<double>(completed_steps - skipped_steps_));
    if (completed_steps == total_steps_) values_[i].copy_(means_[i].value);
  }
}

}  // namespace skelbench
