#pragma once

#include "nn/backends/cpu/kernels/shift_gcn/kernels.hpp"
#include "nn/backends/executor.hpp"
#include "nn/modules/shift_gcn_block.hpp"

namespace skelbench::nn::cpu::shift_gcn {

/// A ShiftGcnBlock during one step. Converts its parameters to the kernels' constants, and the
/// kernels' accumulators to statistics and gradients.
class BlockState {
 public:
  /// The points at which batch norms reduce over all sequences (one per person and clip), in
  /// forward order.
  enum class Reduction { kSpatial, kIn, kOut };

  BlockState(const ShiftGcnBlock& block, int64_t frames, Precision precision);

  const BlockConstants& get_constants() const { return constants_; }
  BlockAccumulators& get_accumulators(int thread) { return accumulators_[thread]; }

  /// Computes the constants. In evaluation, that includes the batch norms' coefficients.
  void begin_forward();
  /// Finalizes the statistics of the batch norms at `reduction`. `sequence_count` is the count
  /// before deduplication.
  void reduce_forward(Reduction reduction, int64_t sequence_count);

  void begin_backward();
  void reduce_backward(Reduction reduction);
  void end_backward();

  /// The gradients of the block's parameters, complete after end_backward().
  GradientMap gradients;

 private:
  struct NormEntry {
    const BatchNorm& module;
    BatchNormState& state;
    /// The reduction points at which this batch norm's forward and backward sums are complete.
    Reduction forward, backward;
    /// The number of values that one sequence contributes to each feature's statistics.
    int64_t values_per_sequence;
  };

  BlockConstants::Weights pack_weights(bool transpose) const;

  const ShiftGcnBlock& block_;
  int thread_count_;
  BlockConstants constants_;
  std::vector<NormEntry> norms_;
  std::vector<BlockAccumulators> accumulators_;
};

}  // namespace skelbench::nn::cpu::shift_gcn
