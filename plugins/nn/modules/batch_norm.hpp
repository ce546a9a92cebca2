#pragma once

#include <torch/nn/module.h>

namespace skelbench::nn {

struct BatchNormParameters {
  at::Tensor weight, bias, running_mean, running_var;  // each [features]
};

/// Batch norm of the trailing dimensions whose sizes multiply to `features`, with statistics over
/// all the leading ones.
struct BatchNorm : torch::nn::Module, BatchNormParameters {
  static constexpr double kEpsilon = 1e-5;
  static constexpr double kMomentum = 0.1;

  explicit BatchNorm(int64_t features)
      : BatchNormParameters{register_parameter("weight", at::ones({features})),
                            register_parameter("bias", at::zeros({features})),
                            register_buffer("running_mean", at::zeros({features})),
                            register_buffer("running_var", at::ones({features}))} {}

  at::Tensor forward(const at::Tensor& x) const {
    return at::batch_norm(x.reshape({-1, weight.size(0)}), weight, bias, running_mean, running_var,
                          is_training(), kMomentum, kEpsilon, /*cudnn_enabled=*/true)
        .view(x.sizes());
  }
};

using BatchNorms = std::vector<std::shared_ptr<BatchNorm>>;

/// Applies `norm` to `batch` [clips, persons, frames, joints, channels], and returns [clips ·
/// persons, frames, joints, channels]. `norm` has either joints · channels features or persons ·
/// joints · channels features.
inline at::Tensor normalize_input(const BatchNorm& norm, const at::Tensor& batch) {
  return norm.forward(batch.transpose(1, 2)).transpose(1, 2).flatten(0, 1).contiguous();
}

}  // namespace skelbench::nn
