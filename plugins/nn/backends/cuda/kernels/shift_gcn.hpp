// The CUDA kernels of a Shift-GCN block, with the notation of cpu/kernels/shift_gcn/kernels.hpp.
// cuBLAS runs the GEMMs between the kernels, so their operands and results are stored too:
//
//   a = shift_joints(x) · gate     p = a · spatial      z = shift_joints⁻¹(p), never stored
//   u = shift_in(norm_in(y))       q = u · temporal     w = shift_out(relu(q + temporal_bias))
//
// A kernel's operator() is called once per FrameTile of its output, and accumulates into kSumCount
// per-thread sums. These belong to the thread's joint and channel, joint-shifted by
// `sums_direction` if the kernel has that member. The prefix d_ marks a gradient.
#pragma once

#include "nn/backends/cuda/kernels/views.hpp"

namespace skelbench::nn::cuda {

/// a = shift_joints(x) · (1 + tanh(mask))
template <class T>
struct GateJoints {
  static constexpr int kSumCount = 0;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* /*sums*/) const {
    const FrameTile values = x[coordinate.shift_joint(+1)];
    const float gate = 1 + tanhf(load_read_only(mask + coordinate.get_column()));
    a.store(coordinate, [&](int i) { return values[i] * gate; });
  }
  FeatureMapView<T> x, a;
  const float* mask;
};

/// Accumulates batch norm moments: Σx and Σx² in forward, or Σdy and Σdy·x in backward.
SKELBENCH_HOST_DEVICE inline void add_moments(float* sums, const FrameTile& gradients_or_values,
                                              const FrameTile& values) {
  sums[0] += sum(gradients_or_values);
  sums[1] += dot(gradients_or_values, values);
}

/// Accumulates Σx and Σx².
template <class T>
struct AccumulateStatistics {
  static constexpr int kSumCount = 2;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* sums) const {
    const FrameTile values = x[coordinate];
    add_moments(sums, values, values);
  }
  FeatureMapView<T> x;
  int sums_direction;
};

/// output = relu(norm(branch) + shortcut_norm(shortcut)), with the joints of `branch` shifted by
/// `direction`. Computes both y and out. The sums are the moments of `output`.
template <class T>
struct AddRelu {
  static constexpr int kSumCount = 2;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* sums) const {
    const FrameTile branch_values = branch[coordinate.shift_joint(direction)],
                    shortcut_values = shortcut[coordinate];
    const BatchNormView::Coefficients branch_coefficients = norm[coordinate],
                                      shortcut_coefficients = shortcut_norm[coordinate];
    const FrameTile values = output.store(coordinate, [&](int i) {
      return relu(branch_coefficients.forward(branch_values[i]) +
                  shortcut_coefficients.forward(shortcut_values[i]));
    });
    add_moments(sums, values, values);
  }
  FeatureMapView<T> branch, shortcut, output;
  BatchNormView norm, shortcut_norm;
  int direction;
};

/// u = shift_in(norm_in(y))
template <class T>
struct ShiftIn {
  static constexpr int kSumCount = 0;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* /*sums*/) const {
    const BatchNormView::Coefficients coefficients = norm_in[coordinate];
    const FrameTile shifted =
        shift.forward(coordinate, y, [&](float value) { return coefficients.forward(value); });
    u.store(coordinate, [&](int i) { return shifted[i]; });
  }
  FeatureMapView<T> y, u;
  BatchNormView norm_in;
  FrameShift shift;
};

/// w = shift_out(relu(q + bias)). The sums are the moments of w.
template <class T>
struct ShiftOut {
  static constexpr int kSumCount = 2;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* sums) const {
    const float channel_bias = load_read_only(bias + coordinate.channel);
    const FrameTile shifted = shift.forward(
                        coordinate, q, [&](float value) { return relu(value + channel_bias); }),
                    values = w.store(coordinate, [&](int i) { return shifted[i]; });
    add_moments(sums, values, values);
  }
  FeatureMapView<T> q, w;
  const float* bias;
  FrameShift shift;
};

/// Backward of `next_norm` (the batch norm after an AddRelu, if any) and of that AddRelu's ReLU.
/// Writes d_sum. The sums are Σd_sum, Σd_sum·branch and Σd_sum·projection.
template <class T>
struct AddReluBackward {
  static constexpr int kSumCount = 3;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* sums) const {
    const FrameTile values = output[coordinate], output_gradients = d_output[coordinate],
                    branch_values = branch[coordinate.shift_joint(direction)],
                    projection_values = projection[coordinate];
    const BatchNormView::Coefficients coefficients = next_norm[coordinate];
    const FrameTile gradients = d_sum.store(coordinate, [&](int i) {
      return values[i] > 0 ? coefficients.backward(values[i], output_gradients[i]) : 0;
    });
    add_moments(sums, gradients, branch_values);
    sums[2] += dot(gradients, projection_values);
  }
  FeatureMapView<T> d_output, output, branch, projection, d_sum;
  BatchNormView next_norm;
  int direction;
};

/// Backward of y = norm(x with its joints shifted by -`direction`): computes d_x from d_y.
template <class T>
struct BatchNormBackward {
  static constexpr int kSumCount = 0;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* /*sums*/) const {
    const ThreadCoordinate shifted_coordinate = coordinate.shift_joint(direction);
    const FrameTile values = x[coordinate], gradients = d_y[shifted_coordinate];
    const BatchNormView::Coefficients coefficients = norm[shifted_coordinate];
    d_x.store(coordinate, [&](int i) { return coefficients.backward(values[i], gradients[i]); });
  }
  FeatureMapView<T> x, d_y, d_x;
  BatchNormView norm;
  int direction;
};

/// Backward of norm_out and ShiftOut: computes d_q. The sums are the bias and offset gradients.
template <class T>
struct ShiftOutBackward {
  static constexpr int kSumCount = 2;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* sums) const {
    const FrameTile q_values = q[coordinate];
    const BatchNormView::Coefficients coefficients = norm_out[coordinate];
    const auto gradients = shift.backward(coordinate, [&](const FrameIndices& window) {
      const auto values = w.gather(coordinate, window),
                 output_gradients = d_sum.gather(coordinate, window);
      return generate_array<kWindowFrames>(
          [&](int i) { return coefficients.backward(values[i], output_gradients[i]); });
    });
    const float channel_bias = load_read_only(bias + coordinate.channel);
    const FrameTile h = generate_array([&](int i) { return relu(q_values[i] + channel_bias); });
    sums[0] += sum(
        d_q.store(coordinate, [&](int i) { return h[i] > 0 ? gradients.input_gradient[i] : 0; }));
    sums[1] += dot(h, gradients.offset_derivative);
  }
  FeatureMapView<T> d_sum, w, q, d_q;
  BatchNormView norm_out;
  const float* bias;
  FrameShift shift;
};

/// Backward of shift_in: computes the gradient of norm_in(y). The sums are Σdy and Σdy·x for
/// norm_in, and the offset gradient.
template <class T>
struct ShiftInBackward {
  static constexpr int kSumCount = 3;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* sums) const {
    const FrameTile values = y[coordinate];
    const BatchNormView::Coefficients coefficients = norm_in[coordinate];
    const auto gradients = shift.backward(
        coordinate, [&](const FrameIndices& window) { return d_u.gather(coordinate, window); });
    add_moments(sums,
                d_normalized.store(coordinate, [&](int i) { return gradients.input_gradient[i]; }),
                values);
    sums[2] += dot(generate_array([&](int i) { return coefficients.forward(values[i]); }),
                   gradients.offset_derivative);
  }
  FeatureMapView<T> d_u, y, d_normalized;
  BatchNormView norm_in;
  FrameShift shift;
};

/// d_x is the sum of the gradients through the gate, y's shortcut (d_down) and out's strided
/// shortcut (d_skip). The sum is the mask gradient.
template <class T>
struct GateJointsBackward {
  static constexpr int kSumCount = 1, sums_direction = -1;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* sums) const {
    const ThreadCoordinate gate_coordinate = coordinate.shift_joint(-1);
    const int log2_stride = stride - 1;  // stride is 1 or 2; also serves as a bit mask
    const FrameTile values = x[coordinate], d_gated = d_a[gate_coordinate],
                    down_gradients = d_down[coordinate],
                    skip_gradients = d_skip.gather(
                        coordinate, generate_array([&](int i) {
                          return (i & log2_stride) == 0 ? (coordinate.frame + i) >> log2_stride
                                                        : -1;
                        }));
    const float tanh_mask = tanhf(load_read_only(mask + gate_coordinate.get_column()));
    d_x.store(coordinate, [&](int i) {
      return d_gated[i] * (1 + tanh_mask) + down_gradients[i] + skip_gradients[i];
    });
    sums[0] += dot(d_gated, values) * (1 - tanh_mask * tanh_mask);
  }
  static_assert(kTileFrames % 2 == 0, "with stride 2, every tile must start at an even frame");
  FeatureMapView<T> x, d_a, d_down, d_skip, d_x;
  const float* mask;
  int stride;
};

/// Reduces two [joints, channels] sums to a batch norm's coefficients, with one thread per feature.
struct FinalizeBatchNorm {
  static constexpr int kSumCount = 0;
  SKELBENCH_HOST_DEVICE void operator()(ThreadCoordinate coordinate, float* /*sums*/) const {
    const int feature = coordinate.get_column();
    if (first_sums == nullptr) return features[feature].use_running_statistics(tensors, feature);
    double first_sum = 0, second_sum = 0;
    for (int joint = 0; joint < joints_per_feature; ++joint) {
      const int column = joint * coordinate.channels + feature;
      first_sum += load_read_only(first_sums + column);
      second_sum += load_read_only(second_sums + column);
    }
    if (d_weight == nullptr)
      return features[feature].use_batch_statistics(tensors, feature, first_sum, second_sum, count);
    d_weight[feature] = features[feature].backward(first_sum, second_sum, count);
    d_bias[feature] = static_cast<float>(first_sum);
  }
  BatchNormTensors tensors;
  BatchNormFeature* features;
  /// Null in evaluation.
  const float *first_sums, *second_sums;
  int joints_per_feature;
  double count;
  /// Null in forward.
  float *d_weight, *d_bias;
};

}  // namespace skelbench::nn::cuda
