// Batch norm on the CPU: one kernel accumulates moments, BatchNormState turns them into
// coefficients, and a later kernel applies those.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "nn/backends/batch_norm_math.hpp"
#include "nn/backends/cpu/kernels/workspace.hpp"

namespace skelbench::nn::cpu {

/// One thread's running sums, in float.
class Accumulator {
 public:
  Accumulator() = default;
  explicit Accumulator(int64_t size) : recent_(size) {}

  int64_t size() const { return std::ssize(recent_); }
  float* data() { return recent_.data(); }
  /// Moves the float sums into doubles, which bounds the rounding error of a long sum.
  void flush();

  void reset();

  template <class Total>
  void add_to(std::span<Total> totals) const {
    for (size_t i = 0; i < recent_.size(); ++i) totals[i] += recent_[i];
    for (size_t i = 0; i < flushed_.size(); ++i) totals[i] += static_cast<Total>(flushed_[i]);
  }

 private:
  AlignedFloats recent_;
  std::vector<double> flushed_;
};

/// Two sums per feature. In the forward pass, `first` is Σx and `second` is Σx². The backward pass
/// reuses them for the gradient sums Σdy and Σdy·x.
struct BatchNormSums {
  void flush() {
    first.flush();
    second.flush();
  }

  Accumulator first, second;
};

/// A batch norm during one step. Its coefficient tables are [rows, padded channels].
class BatchNormState {
 public:
  BatchNormState() = default;
  /// If `training` is false, computes `scale` and `shift` immediately, from the running statistics.
  BatchNormState(const BatchNormTensors& tensors, bool training, int thread_count);

  BatchNormSums& get_moments(int thread) { return moments_[thread]; }

  /// Adds up the threads' Σx and Σx², which cover `count` values per feature. Sets `scale` and
  /// `shift`, and updates the running statistics.
  void finalize_forward(int64_t count);
  /// Adds up the threads' Σdy and Σdy·x. Sets `slope` and `offset`, and writes `weight_gradient`
  /// and `bias_gradient`.
  void finalize_backward(float* weight_gradient, float* bias_gradient);

  /// y = scale·x + shift
  AlignedFloats scale, shift;
  /// dx = scale·dy + multiplicity·(slope·x + offset), where multiplicity is the number of
  /// identical input sequences that x represents (see SequenceGroups), and dy is summed over them.
  AlignedFloats slope, offset;

 private:
  template <class Update>
  void update_features(const Update& update);
  std::array<std::vector<double>, 2> reduce_moments();

  BatchNormTensors tensors_{};
  double count_ = 0;
  std::vector<BatchNormFeature> features_;
  std::vector<BatchNormSums> moments_;
};

}  // namespace skelbench::nn::cpu
