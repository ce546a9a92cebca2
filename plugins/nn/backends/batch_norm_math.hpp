// The per-feature arithmetic of batch norm, shared by the CPU and CUDA kernels.
#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define SKELBENCH_HOST_DEVICE __host__ __device__
#else
#define SKELBENCH_HOST_DEVICE
#endif

namespace skelbench::nn {

/// The parameters and running statistics of a batch norm with `rows` × `channels` features,
/// unpadded.
struct BatchNormTensors {
  const float *weight, *bias;
  float *running_mean, *running_var;
  /// The preceding layer's bias [channels], or null. It is never added to the activations: batch
  /// norm cancels it, so it only offsets the running mean.
  const float* folded_bias;
  int64_t rows, channels;
  double epsilon, momentum;

  SKELBENCH_HOST_DEVICE double get_folded_bias(int64_t feature) const {
    return folded_bias != nullptr ? folded_bias[feature % channels] : 0.0;
  }
};

/// The coefficients of one feature: y = scale·x + shift, and dx = scale·dy + slope·x + offset.
struct BatchNormFeature {
  SKELBENCH_HOST_DEVICE void use_running_statistics(const BatchNormTensors& norm, int64_t feature) {
    set_statistics(norm, feature, norm.running_mean[feature] - norm.get_folded_bias(feature),
                   norm.running_var[feature]);
  }

  /// Sets the coefficients from Σx and Σx² over `count` values, and updates the running statistics.
  SKELBENCH_HOST_DEVICE void use_batch_statistics(const BatchNormTensors& norm, int64_t feature,
                                                  double sum, double sum_of_squares, double count) {
    const double feature_mean = sum / count,
                 raw_variance = sum_of_squares / count - feature_mean * feature_mean,
                 variance = raw_variance < 0 ? 0 : raw_variance;
    set_statistics(norm, feature, feature_mean, variance);
    float &running_mean = norm.running_mean[feature], &running_var = norm.running_var[feature];
    running_mean += static_cast<float>(
        norm.momentum * (feature_mean + norm.get_folded_bias(feature) - running_mean));
    running_var += static_cast<float>(
        norm.momentum * (variance * count / (count > 1 ? count - 1 : 1) - running_var));
  }

  /// Sets `slope` and `offset`, and returns the weight gradient. The bias gradient is `sum_dy`.
  SKELBENCH_HOST_DEVICE float backward(double sum_dy, double sum_dy_x, double count) {
    const double weight_gradient = (sum_dy_x - mean * sum_dy) * inverse_std;
    slope = static_cast<float>(-scale * inverse_std * weight_gradient / count);
    offset = static_cast<float>(-scale * sum_dy / count - slope * mean);
    return static_cast<float>(weight_gradient);
  }

  SKELBENCH_HOST_DEVICE void set_statistics(const BatchNormTensors& norm, int64_t feature,
                                            double feature_mean, double variance) {
    mean = feature_mean;
    inverse_std = 1 / std::sqrt(variance + norm.epsilon);
    scale = static_cast<float>(norm.weight[feature] * inverse_std);
    shift = static_cast<float>(norm.bias[feature] - mean * scale);
  }

  double mean, inverse_std;
  float scale, shift, slope, offset;
};

}  // namespace skelbench::nn
