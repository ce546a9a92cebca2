#pragma once

#include "nn/modules/batch_norm.hpp"
#include "nn/modules/linear.hpp"
#include "nn/modules/registration.hpp"

namespace skelbench::nn {

/// The parameters of one block of ops::ShiftGcn, with the authors' names.
struct ShiftGcnBlock : torch::nn::Module {
  struct Options {
    int64_t joints, in, out, stride;
    bool residual;
    /// Whether the offsets' gradients go through convert_to_sign_gradient.
    bool sign_gradient;
  };

  /// A pointwise convolution and a batch norm, on a shortcut that changes the shape.
  struct Projection {
    std::shared_ptr<Linear> linear;
    std::shared_ptr<BatchNorm> norm;
  };

  explicit ShiftGcnBlock(const Options& options) : options(options) {
    const auto [joints, in, out, stride, residual, sign_gradient] = options;
    mask = add_parameter(*this, "gcn1.Feature_Mask", at::zeros({joints, in}));
    weight = add_parameter(*this, "gcn1.Linear_weight",
                           at::randn({in, out}) / std::sqrt(static_cast<double>(out)));
    bias = add_parameter(*this, "gcn1.Linear_bias", at::zeros({out}));
    spatial_norm = add_module<BatchNorm>(*this, "gcn1.bn", joints * out);
    if (in != out) down = add_projection("gcn1.down.0", "gcn1.down.1");

    norm_in = add_module<BatchNorm>(*this, "tcn1.bn", out);
    norm_out = add_module<BatchNorm>(*this, "tcn1.bn2", out);
    offsets_in = add_parameter(*this, "tcn1.shift_in.ypos", at::empty({out}).uniform_(-1, 1));
    offsets_out = add_parameter(*this, "tcn1.shift_out.ypos", at::empty({out}).uniform_(-1, 1));
    temporal = add_module<Linear>(*this, "tcn1.temporal_linear", out, out);
    temporal->init_fan_out();
    if (residual && (in != out || stride != 1))
      skip = add_projection("residual.conv", "residual.bn");
  }

  Options options;

  at::Tensor mask;                          // [joints, in]
  at::Tensor weight;                        // [in, out]
  at::Tensor bias;                          // [out]
  std::shared_ptr<BatchNorm> spatial_norm;  // one feature per joint and channel
  Projection down;                          // empty if in == out

  std::shared_ptr<BatchNorm> norm_in, norm_out;
  at::Tensor offsets_in, offsets_out;  // [out], in frames
  std::shared_ptr<Linear> temporal;
  Projection skip;  // empty unless the residual changes shape

 private:
  Projection add_projection(const char* linear_name, const char* norm_name) {
    Projection projection{add_module<Linear>(*this, linear_name, options.in, options.out),
                          add_module<BatchNorm>(*this, norm_name, options.out)};
    projection.linear->init_fan_out();
    projection.linear->bias.detach().zero_();
    return projection;
  }
};

using ShiftGcnBlocks = std::vector<std::shared_ptr<ShiftGcnBlock>>;

/// Returns 0.01 · sign(gradient), or 1e-4 where `gradient` is 0. The authors' CUDA kernel uses this
/// value instead of a temporal offset's exact gradient.
inline at::Tensor convert_to_sign_gradient(const at::Tensor& gradient) {
  return (gradient.sign() * 0.01).masked_fill_(gradient == 0, 1e-4);
}

}  // namespace skelbench::nn
