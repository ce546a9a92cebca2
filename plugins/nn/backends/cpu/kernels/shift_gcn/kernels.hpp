// The fused CPU kernels of a Shift-GCN block. Each processes one sequence [frames, joints,
// channels], and ends only where a batch norm needs statistics over all sequences. The block
// computes
//
//   z   = shift_joints⁻¹(shift_joints(x · gate) · spatial)
//   y   = relu(spatial_norm(z) + D)       D is x, or down_norm(d) with d = x · down
//   h   = relu(shift_in(norm_in(y)) · temporal + temporal_bias)
//   out = relu(norm_out(shift_out(h)) + R)   R is 0, x, or skip_norm(s) with s = x[::stride] · skip
//
// Only x, z, h, d and s are stored. The other intermediates are recomputed where they are needed.
#pragma once

#include "nn/backends/cpu/kernels/batch_norm.hpp"
#include "nn/backends/cpu/kernels/gemm.hpp"
#include "nn/backends/cpu/kernels/shift_gcn/shift_filter.hpp"

namespace skelbench::nn::cpu::shift_gcn {

struct BlockGeometry {
  int64_t count_output_frames() const { return (frames + stride - 1) / stride; }

  /// `in` and `out` are the padded input and output channel counts.
  int64_t frames, joints, in, out, stride;
  bool has_down, has_residual, has_skip;
  Precision precision;
};

/// The weights and batch norm coefficients that all sequences share during one step.
struct BlockConstants : BlockGeometry {
  /// [joints, in]: 1 + tanh(mask), inverse-shifted so that it multiplies x before the joint shift.
  AlignedFloats gate;
  AlignedFloats temporal_bias;
  /// Packed GEMM weights; `backward` holds their transposes.
  struct Weights {
    PackedWeights spatial, down, temporal, skip;
  } forward, backward;
  ShiftFilter shift_in, shift_out;
  BatchNormState spatial_norm, down_norm, norm_in, norm_out, skip_norm;
};

/// One sequence's activations, in the block's precision.
struct SequenceBuffers {
  /// The number of identical sequences that this one represents after deduplication.
  float multiplicity;
  void *x, *z, *d, *s, *h, *out;
  /// The gradients of the final ReLU's input and of x. They may alias.
  void *gradient, *x_gradient;
};

/// One thread's partial sums over its sequences.
struct BlockAccumulators {
  /// The thread's moments in the BatchNormState of the same name.
  BatchNormSums &spatial_norm, &down_norm, &norm_in, &norm_out, &skip_norm;
  /// The gradients of the BlockConstants members with the same names.
  Accumulator gate, spatial, down, temporal, temporal_bias, skip, shift_in, shift_out;
};

using Kernel = void (*)(const BlockConstants&, const SequenceBuffers&, BlockAccumulators&);

/// In training order. A kernel's batch norm statistics must be finalized before the next one runs.
struct ForwardKernels {
  /// Computes z, d and s from x, and accumulates their statistics.
  Kernel spatial_forward;
  /// Accumulates the statistics of y, for norm_in.
  Kernel accumulate_y_statistics;
  /// Computes h, and accumulates the statistics of shift_out(h).
  Kernel temporal_forward;
  /// Computes out.
  Kernel output_forward;
  /// The whole forward with fixed batch norm coefficients. Writes neither h nor the accumulators.
  Kernel infer;
  /// Recomputes z, d and s for backward (activation checkpointing), without statistics.
  Kernel recompute;
};

struct BackwardKernels {
  /// Accumulates Σdy and Σdy·x for norm_out and skip_norm.
  Kernel reduce_output_gradient;
  /// Overwrites h with the gradient of norm_in(y).
  Kernel temporal_backward;
  /// Accumulates Σdy and Σdy·x for spatial_norm and down_norm.
  Kernel reduce_spatial_gradient;
  /// Computes x_gradient. If `has_residual`, x is the previous block's output, and the backward of
  /// that block's final ReLU is fused in.
  Kernel spatial_backward;
};

/// Returns the kernels compiled for the best instruction set of this processor.
ForwardKernels get_forward_kernels(Precision precision);
BackwardKernels get_backward_kernels(Precision precision);

}  // namespace skelbench::nn::cpu::shift_gcn
