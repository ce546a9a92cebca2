// Single-threaded kernels for one direction of one GRU layer, on `rows` sequences. The packed
// weights stay in cache across frames.
#pragma once

#include "nn/backends/cpu/kernels/gemm.hpp"

namespace skelbench::nn::cpu {

/// PyTorch's weight_ih [3 · width, in] and weight_hh [3 · width, width], and its two biases,
/// each [3 · width].
struct GruWeights {
  float *input, *state, *input_bias, *state_bias;
};

struct GruLayer {
  int64_t frames, rows, in, width;
  /// The precision of the GEMM operands.
  Precision precision;
  GruWeights weights;
  /// [frames, rows, in]
  float* x;
  /// Hidden states [1 + frames, rows, width]. The caller sets states[0], the initial state.
  float* states;
  /// [frames, rows, 4 · width], saved for backward; null in inference.
  float* gates;
};

struct GruGradients {
  /// Input: the gradient of the hidden states [frames, rows, width], excluding the initial state.
  float* states;
  /// Outputs, zero-initialized by the caller. `x` and `weights` are skipped if null.
  float *initial_state, *x;
  GruWeights weights;
};

void gru_forward(const GruLayer& layer);
void gru_backward(const GruLayer& layer, const GruGradients& gradients);

}  // namespace skelbench::nn::cpu
