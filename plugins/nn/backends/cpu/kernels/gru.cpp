#include "nn/backends/cpu/kernels/gru.hpp"

#include "nn/backends/cpu/kernels/elementwise.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/backends/cpu/kernels/gru.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, as are all headers that depend on the instruction set.
#include <hwy/contrib/math/math-inl.h>

#include "nn/backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {
namespace {

/// Returns 1 / (1 + exp(-x)). Min and Exp do not propagate NaN, so x * 0 is added to restore it.
HWY_INLINE Vec sigmoid(Vec x) {
  return broadcast(1) / (broadcast(1) + hn::Exp(Tag(), hn::Min(hn::Neg(x), broadcast(80)))) +
         x * zero();
}

/// Converts one frame's values to a GEMM operand: a bf16 copy in the workspace, or fp32 in place.
class OperandConverter {
 public:
  OperandConverter(int64_t count, Precision precision, Workspace& workspace)
      : count_(count),
        bf16_buffer_(precision == Precision::kFp32
                         ? nullptr
                         : workspace.allocate<Bf16>(pad_channels(count))) {}

  const void* convert(const float* values) const {
    if (bf16_buffer_ == nullptr) return values;
    for (int64_t i = 0; i < count_; i += kLanes)
      store(PartialVector{std::min(kLanes, count_ - i)}.load(values + i), bf16_buffer_ + i);
    return bf16_buffer_;
  }

 private:
  int64_t count_;
  Bf16* bf16_buffer_;
};

void forward(const GruLayer& layer) {
  const int64_t rows = layer.rows, in = layer.in, width = layer.width;
  const GruWeights& weights = layer.weights;
  const PackedWeights input_weights(weights.input, in, 3 * width, 1, in, layer.precision),
      state_weights(weights.state, width, 3 * width, 1, width, layer.precision);
  Workspace workspace;
  const OperandConverter input_converter(rows * in, layer.precision, workspace),
      state_converter(rows * width, layer.precision, workspace);
  const Matrix input_gates{workspace.allocate<float>(rows * 3 * width), rows, 3 * width},
      state_gates{workspace.allocate<float>(rows * 3 * width), rows, 3 * width};

  for (int64_t frame = 0; frame < layer.frames; ++frame) {
    const Matrix previous_state{layer.states + frame * rows * width, rows, width};
    input_weights.multiply(input_converter.convert(layer.x + frame * rows * in), rows,
                           input_gates.data);
    state_weights.multiply(state_converter.convert(previous_state.data), rows, state_gates.data);
    for_each_matrix_vector(previous_state, [=, saved_gates = layer.gates](int64_t row, int64_t c,
                                                                          auto lanes) HWY_ATTR {
      const auto load_input_gate = [&](int64_t column) HWY_ATTR {
        return lanes.load(input_gates[row] + column) + lanes.load(weights.input_bias + column);
      };
      const auto load_state_gate = [&](int64_t column) HWY_ATTR {
        return lanes.load(state_gates[row] + column) + lanes.load(weights.state_bias + column);
      };
      // candidate = tanh(u), computed as 2 * sigmoid(2 * u) - 1.
      const Vec reset = sigmoid(load_input_gate(c) + load_state_gate(c)),
                update = sigmoid(load_input_gate(width + c) + load_state_gate(width + c)),
                state_candidate = load_state_gate(2 * width + c),
                candidate =
                    hn::MulSub(broadcast(2),
                               sigmoid(broadcast(2) * hn::MulAdd(reset, state_candidate,
                                                                 load_input_gate(2 * width + c))),
                               broadcast(1));
      lanes.store(hn::MulAdd(update, lanes.load(previous_state[row] + c) - candidate, candidate),
                  previous_state[rows + row] + c);
      if (saved_gates == nullptr) return;
      float* gates = saved_gates + (frame * rows + row) * 4 * width + c;
      lanes.store(reset, gates);
      lanes.store(update, gates + width);
      lanes.store(candidate, gates + 2 * width);
      lanes.store(state_candidate, gates + 3 * width);
    });
  }
}

void backward(const GruLayer& layer, const GruGradients& gradients) {
  const int64_t rows = layer.rows, in = layer.in, width = layer.width;
  const Precision precision = layer.precision;
  const PackedWeights input_weights_transposed(layer.weights.input, 3 * width, in, in, 1,
                                               precision),
      state_weights_transposed(layer.weights.state, 3 * width, width, width, 1, precision);
  Workspace workspace;
  const OperandConverter input_converter(rows * in, precision, workspace),
      state_converter(rows * width, precision, workspace),
      input_gate_converter(rows * 3 * width, precision, workspace),
      state_gate_converter(rows * 3 * width, precision, workspace);
  const Matrix d_input_gates{workspace.allocate<float>(rows * 3 * width), rows, 3 * width},
      d_state_gates{workspace.allocate<float>(rows * 3 * width), rows, 3 * width},
      state_gradient{gradients.initial_state, rows, width};

  for (int64_t frame = layer.frames; frame-- > 0;) {
    const Matrix previous_state{layer.states + frame * rows * width, rows, width},
        output_gradient{gradients.states + frame * rows * width, rows, width},
        gates{layer.gates + frame * rows * 4 * width, rows, 4 * width};
    for_each_matrix_vector(state_gradient, [=](int64_t row, int64_t c, auto lanes) HWY_ATTR {
      const Vec one = broadcast(1), reset = lanes.load(gates[row] + c),
                update = lanes.load(gates[row] + width + c),
                candidate = lanes.load(gates[row] + 2 * width + c),
                state_candidate = lanes.load(gates[row] + 3 * width + c),
                d_state =
                    lanes.load(state_gradient[row] + c) + lanes.load(output_gradient[row] + c),
                d_candidate = d_state * (one - update) * (one - candidate * candidate),
                d_update = d_state * (lanes.load(previous_state[row] + c) - candidate) * update *
                           (one - update),
                d_reset = d_candidate * state_candidate * reset * (one - reset);
      for (float* destination : {d_input_gates[row] + c, d_state_gates[row] + c}) {
        lanes.store(d_reset, destination);
        lanes.store(d_update, destination + width);
      }
      lanes.store(d_candidate, d_input_gates[row] + 2 * width + c);
      lanes.store(d_candidate * reset, d_state_gates[row] + 2 * width + c);
      lanes.store(d_state * update, state_gradient[row] + c);
    });
    const void *input_gate_operand = input_gate_converter.convert(d_input_gates.data),
               *state_gate_operand = state_gate_converter.convert(d_state_gates.data);
    state_weights_transposed.multiply(state_gate_operand, rows, state_gradient.data,
                                      /*accumulate=*/true);
    if (gradients.x != nullptr)
      input_weights_transposed.multiply(input_gate_operand, rows, gradients.x + frame * rows * in);
    if (gradients.weights.input == nullptr) continue;
    gemm_transposed_accumulate(input_gate_operand,
                               input_converter.convert(layer.x + frame * rows * in), rows,
                               3 * width, in, precision, gradients.weights.input);
    gemm_transposed_accumulate(state_gate_operand, state_converter.convert(previous_state.data),
                               rows, 3 * width, width, precision, gradients.weights.state);
    get_elementwise_kernels().sum_rows(d_input_gates, 1, gradients.weights.input_bias);
    get_elementwise_kernels().sum_rows(d_state_gates, 1, gradients.weights.state_bias);
  }
}

}  // namespace
}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace skelbench::nn::cpu {

HWY_EXPORT(forward);
HWY_EXPORT(backward);

void gru_forward(const GruLayer& layer) { HWY_DYNAMIC_DISPATCH(forward)(layer); }
void gru_backward(const GruLayer& layer, const GruGradients& gradients) {
  HWY_DYNAMIC_DISPATCH(backward)(layer, gradients);
}

}  // namespace skelbench::nn::cpu
#endif
