#pragma once

#include "nn/backends/cpu/sequence_kernel.hpp"
#include "nn/ops/convolution.hpp"

namespace skelbench::nn::cpu {

/// Weight and bias handling shared by the convolution kernels. inputs[0] is x, inputs[1] the weight
/// as [kernel_size · in, out], and inputs[2] the bias, as [1, out] or [joints, out].
class ConvolutionBase : public SequenceKernel {
 protected:
  /// `weight` is [kernel_size, in, out].
  ConvolutionBase(const Graph& graph, const at::Tensor& weight, TemporalWindow window)
      : window_(window), in_(weight.size(1)), out_(weight.size(2)) {
    if (graph.requires_backward())
      transposed_weights_ = weight.detach().transpose(1, 2).contiguous();
  }

  Matrix get_tap_weights(Matrix weights, int64_t tap) const {
    return weights.slice_rows(tap * in_, in_);
  }
  Matrix get_transposed_weights(int64_t tap) const {
    return {transposed_weights_.data_ptr<float>() + tap * in_ * out_, out_, in_};
  }

  static void add_bias(const SequenceOperands& sequence, Matrix rows) {
    const Matrix bias = sequence.inputs[2].value;
    if (bias.rows == 1)
      return get_elementwise_kernels().scale(bias.stride_rows(0, 0, rows.rows), 1, {rows, true});
    for (int64_t first = 0; first < rows.rows; first += bias.rows)
      get_elementwise_kernels().scale(bias, 1, {rows.slice_rows(first, bias.rows), true});
  }

  static void accumulate_bias_gradient(const SequenceOperands& sequence, Matrix rows) {
    const OutputMatrix bias = sequence.inputs[2].gradient;
    if (bias.rows == 1) return get_elementwise_kernels().sum_rows(rows, 1, bias.data);
    for (int64_t first = 0; first < rows.rows; first += bias.rows)
      get_elementwise_kernels().scale(rows.slice_rows(first, bias.rows), 1, bias);
  }

  TemporalWindow window_;
  int64_t in_, out_;

 private:
  at::Tensor transposed_weights_;
};

/// Returns whether record_winograd supports `window`, and there are enough frames and channels to
/// benefit.
bool should_use_winograd(const Value& x, const at::Tensor& weight, TemporalWindow window);
/// Adds a Winograd convolution to x's graph. Neither x nor the result may be a slice of a wider
/// Value.
Value record_winograd(const Value& x, const at::Tensor& weight, const at::Tensor& bias);

}  // namespace skelbench::nn::cpu
