#pragma once

#include <torch/nn/module.h>

#include <cmath>

#include "nn/ops/linear.hpp"

namespace skelbench::nn {

/// An affine map of the last dimension, initialized as PyTorch's is: uniform within ±1/√in.
struct Linear : torch::nn::Module {
  Linear(int64_t in, int64_t out) {
    const double bound = 1 / std::sqrt(static_cast<double>(in));
    weight = register_parameter("weight", at::empty({out, in}).uniform_(-bound, bound));
    bias = register_parameter("bias", at::empty({out}).uniform_(-bound, bound));
  }

  at::Tensor forward(const at::Tensor& x, const BackendOptions& options = {}) const {
    return dispatch(ops::Linear{weight, bias, is_training()}, x, options);
  }

  /// Applies Kaiming normal initialization to `weight`, in fan-out mode.
  void init_fan_out() {
    weight.detach().normal_(0, std::sqrt(2.0 / static_cast<double>(weight.size(0))));
  }

  at::Tensor weight;  // [out, in]
  at::Tensor bias;    // [out]
};

}  // namespace skelbench::nn
