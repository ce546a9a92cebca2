#pragma once

#include "nn/backends/batch_norm_math.hpp"
#include "nn/modules/batch_norm.hpp"

namespace skelbench::nn {

/// Returns pointers to the tensors of `norm`, which has either `channels` features or `channels`
/// features per joint. `folded_bias` is the preceding layer's bias, or undefined.
inline BatchNormTensors get_batch_norm_tensors(const BatchNormParameters& norm, int64_t channels,
                                               const at::Tensor& folded_bias = {}) {
  return {norm.weight.const_data_ptr<float>(),
          norm.bias.const_data_ptr<float>(),
          norm.running_mean.data_ptr<float>(),
          norm.running_var.data_ptr<float>(),
          folded_bias.defined() ? folded_bias.const_data_ptr<float>() : nullptr,
          norm.weight.numel() / channels,
          channels,
          BatchNorm::kEpsilon,
          BatchNorm::kMomentum};
}

}  // namespace skelbench::nn
