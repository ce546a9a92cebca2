#include "nn/ops/shift_gcn.hpp"

#include <torch/csrc/autograd/custom_function.h>

namespace skelbench::nn::ops {
namespace {

/// The identity, with convert_to_sign_gradient as its backward.
struct SignGradient : torch::autograd::Function<SignGradient> {
  static at::Tensor forward(torch::autograd::AutogradContext* /*context*/, const at::Tensor& x) {
    return x.clone();
  }
  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* /*context*/,
                                                 const torch::autograd::variable_list& gradients) {
    return {convert_to_sign_gradient(gradients[0])};
  }
};

/// Returns y[v, c] = x[(v + direction · c) mod joints, c], for joint v and channel c.
at::Tensor shift_joints(const at::Tensor& x, int64_t direction) {
  const int64_t joints = x.size(2), channels = x.size(3);
  const auto index_options = x.options().dtype(at::kLong);
  const at::Tensor channel = at::arange(channels, index_options);
  const at::Tensor source = at::arange(joints, index_options).unsqueeze(1) + direction * channel;
  return x.gather(2, source.remainder(joints).expand(x.sizes()));
}

/// Returns y[t, c] = x[stride · t + offsets[c], c] for frame t and channel c, linearly
/// interpolated, with zeros outside the clip. If `stride` is 2, adds 0.5 to `offsets`, so that
/// offset 0 averages the frames 2t and 2t + 1.
at::Tensor shift_frames(const at::Tensor& x, const at::Tensor& offsets, int64_t stride) {
  const int64_t frames = x.size(1);
  const at::Tensor position = stride == 1 ? offsets : offsets + 0.5;
  const at::Tensor floor = position.detach().floor();
  const at::Tensor first_frame =
      at::arange(0, frames, stride, x.options().dtype(at::kLong)).view({-1, 1, 1}) +
      floor.to(at::kLong);
  const auto gather_weighted_frame = [&](const at::Tensor& frame, const at::Tensor& weight) {
    const at::Tensor index = frame.clamp(0, frames - 1);
    return x.gather(1, index.expand({x.size(0), -1, x.size(2), -1})) *
           (weight * (index == frame)).to(x.dtype());
  };
  return gather_weighted_frame(first_frame, 1 - (position - floor)) +
         gather_weighted_frame(first_frame + 1, position - floor);
}

at::Tensor apply_projection(const ShiftGcnBlock::Projection& projection, const at::Tensor& x) {
  if (!projection.linear) return x;
  return projection.norm->forward(
      at::linear(x, projection.linear->weight, projection.linear->bias));
}

at::Tensor run_block(const ShiftGcnBlock& block, const at::Tensor& x) {
  const int64_t stride = block.options.stride;
  const auto prepare_offsets = [&](const at::Tensor& offsets) {
    return block.options.sign_gradient ? SignGradient::apply(offsets) : offsets;
  };
  at::Tensor y = shift_joints(x, +1) * (1 + block.mask.tanh()).to(x.dtype());
  y = shift_joints(at::linear(y, block.weight.t(), block.bias), -1);
  y = at::relu(block.spatial_norm->forward(y) + apply_projection(block.down, x));

  y = shift_frames(block.norm_in->forward(y), prepare_offsets(block.offsets_in), 1);
  y = at::relu(at::linear(y, block.temporal->weight, block.temporal->bias));
  y = block.norm_out->forward(shift_frames(y, prepare_offsets(block.offsets_out), stride));
  if (block.options.residual)
    y = y + apply_projection(block.skip, x.slice(1, 0, x.size(1), stride));
  return at::relu(y);
}

}  // namespace

at::Tensor ShiftGcn::run_reference(const at::Tensor& x) const {
  at::Tensor y = x;
  for (const auto& block : blocks) y = run_block(*block, y);
  return y;
}

}  // namespace skelbench::nn::ops
