#include "nn/backends/cpu/kernels/batch_norm.hpp"

#include <algorithm>
#include <utility>

namespace skelbench::nn::cpu {

void Accumulator::flush() {
  flushed_.resize(recent_.size());
  for (size_t i = 0; i < recent_.size(); ++i) flushed_[i] += std::exchange(recent_[i], 0);
}

void Accumulator::reset() {
  std::ranges::fill(recent_, 0.0F);
  flushed_.clear();
}

/// Calls update(table index, feature index), then copies `scale` and `shift` to the tables.
template <class Update>
void BatchNormState::update_features(const Update& update) {
  for (int64_t row = 0, feature = 0; row < tensors_.rows; ++row) {
    for (int64_t channel = 0; channel < tensors_.channels; ++channel, ++feature) {
      const int64_t index = row * pad_channels(tensors_.channels) + channel;
      update(index, feature);
      scale[index] = features_[feature].scale;
      shift[index] = features_[feature].shift;
    }
  }
}

BatchNormState::BatchNormState(const BatchNormTensors& tensors, bool training, int thread_count)
    : scale(tensors.rows * pad_channels(tensors.channels)),
      shift(scale.size()),
      tensors_(tensors),
      features_(tensors.rows * tensors.channels),
      moments_(thread_count) {
  if (training) {
    for (BatchNormSums& moments : moments_)
      moments.first = moments.second = Accumulator(std::ssize(scale));
    return;
  }
  update_features([&](int64_t, int64_t feature) {
    features_[feature].use_running_statistics(tensors_, feature);
  });
}

std::array<std::vector<double>, 2> BatchNormState::reduce_moments() {
  std::vector<double> first(scale.size()), second(scale.size());
  for (BatchNormSums& moments : moments_) {
    moments.first.add_to<double>(first);
    moments.second.add_to<double>(second);
    moments.first.reset();
    moments.second.reset();
  }
  return {std::move(first), std::move(second)};
}

void BatchNormState::finalize_forward(int64_t count) {
  count_ = static_cast<double>(count);
  const auto [sums, squares] = reduce_moments();
  update_features([&](int64_t index, int64_t feature) {
    features_[feature].use_batch_statistics(tensors_, feature, sums[index], squares[index], count_);
  });
}

void BatchNormState::finalize_backward(float* weight_gradient, float* bias_gradient) {
  const auto [dy_sums, dy_x_sums] = reduce_moments();
  slope.resize(scale.size());
  offset.resize(scale.size());
  update_features([&](int64_t index, int64_t feature) {
    weight_gradient[feature] =
        features_[feature].backward(dy_sums[index], dy_x_sums[index], count_);
    bias_gradient[feature] = static_cast<float>(dy_sums[index]);
    slope[index] = features_[feature].slope;
    offset[index] = features_[feature].offset;
  });
}

}  // namespace skelbench::nn::cpu
