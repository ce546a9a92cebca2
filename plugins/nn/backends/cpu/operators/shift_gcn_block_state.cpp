#include "nn/backends/cpu/operators/shift_gcn_block_state.hpp"

#include "nn/backends/batch_norm_tensors.hpp"
#include "nn/backends/cpu/kernels/parallel.hpp"

namespace skelbench::nn::cpu::shift_gcn {
namespace {

std::span<float> get_values(const at::Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<size_t>(tensor.numel())};
}

/// Calls visit(index in the padded gate table, index in the mask). The gate, 1 + tanh(mask), is
/// indexed by the joint before the joint shift, and the mask by the joint after it.
template <class Visit>
void for_each_gate(int64_t joints, int64_t channels, const Visit& visit) {
  for (int64_t joint = 0; joint < joints; ++joint) {
    for (int64_t channel = 0, source = joint; channel < channels; ++channel) {
      visit(source * pad_channels(channels) + channel, joint * channels + channel);
      source = source + 1 == joints ? 0 : source + 1;
    }
  }
}

}  // namespace

BlockState::BlockState(const ShiftGcnBlock& block, int64_t frames, Precision precision)
    : block_(block), thread_count_(get_thread_count()) {
  const auto [joints, in, out, stride, residual, sign_gradient] = block.options;
  static_cast<BlockGeometry&>(constants_) = {frames,           joints,
                                             pad_channels(in), pad_channels(out),
                                             stride,           block.down.linear != nullptr,
                                             residual,         block.skip.linear != nullptr,
                                             precision};
}

void BlockState::begin_forward() {
  const ShiftGcnBlock& block = block_;
  BlockConstants& constants = constants_;
  const auto [joints, in, out, stride, residual, sign_gradient] = block.options;
  const int64_t frames = constants.frames;
  const at::Tensor tanh_mask = block.mask.detach().tanh();
  constants.gate.resize(joints * constants.in);
  for_each_gate(joints, in, [&, mask = get_values(tanh_mask)](int64_t gate, int64_t index) {
    constants.gate[gate] = 1 + mask[index];
  });
  constants.temporal_bias.resize(constants.out);
  std::ranges::copy(get_values(block.temporal->bias), constants.temporal_bias.begin());
  constants.forward = pack_weights(/*transpose=*/false);
  constants.shift_in = {get_values(block.offsets_in), 0, 1, frames};
  constants.shift_out = {get_values(block.offsets_out), stride == 1 ? 0 : 0.5F, stride, frames};

  const auto add_norm = [&](const NormEntry& norm, const at::Tensor& folded_bias) {
    norm.state = {get_batch_norm_tensors(norm.module, out, folded_bias), block.is_training(),
                  thread_count_};
    norms_.push_back(norm);
  };
  using enum Reduction;
  const int64_t input_rows = frames * joints,
                output_rows = constants.count_output_frames() * joints;
  add_norm({*block.spatial_norm, constants.spatial_norm, kSpatial, kSpatial, frames}, block.bias);
  add_norm({*block.norm_in, constants.norm_in, kIn, kIn, input_rows}, {});
  add_norm({*block.norm_out, constants.norm_out, kOut, kOut, output_rows}, {});
  // If the block lacks a projection, that projection's batch norm state has zero features.
  constants.down_norm = constants.skip_norm = {{}, /*training=*/false, thread_count_};
  if (constants.has_down)
    add_norm({*block.down.norm, constants.down_norm, kSpatial, kSpatial, input_rows},
             block.down.linear->bias);
  if (constants.has_skip)
    add_norm({*block.skip.norm, constants.skip_norm, kSpatial, kOut, output_rows},
             block.skip.linear->bias);
  accumulators_.reserve(thread_count_);
  for (int thread = 0; thread < thread_count_; ++thread) {
    accumulators_.push_back(
        {constants.spatial_norm.get_moments(thread), constants.down_norm.get_moments(thread),
         constants.norm_in.get_moments(thread), constants.norm_out.get_moments(thread),
         constants.skip_norm.get_moments(thread)});
  }
}

BlockConstants::Weights BlockState::pack_weights(bool transpose) const {
  // `weights` is [inputs, outputs].
  const auto pack_matrix = [&](const at::Tensor& weights) {
    at::Tensor matrix = transpose ? weights.t() : weights;
    const int64_t rows = pad_channels(matrix.size(0)), columns = pad_channels(matrix.size(1));
    if (rows * columns != matrix.numel())
      matrix = at::constant_pad_nd(matrix, {0, columns - matrix.size(1), 0, rows - matrix.size(0)});
    return PackedWeights(matrix.const_data_ptr<float>(), rows, columns, matrix.stride(0),
                         matrix.stride(1), constants_.precision);
  };
  const auto pack_layer = [&](const std::shared_ptr<Linear>& layer) {
    return layer ? pack_matrix(layer->weight.detach().t()) : PackedWeights();
  };
  return {pack_matrix(block_.weight.detach()), pack_layer(block_.down.linear),
          pack_layer(block_.temporal), pack_layer(block_.skip.linear)};
}

void BlockState::reduce_forward(Reduction reduction, int64_t sequence_count) {
  for (const NormEntry& norm : norms_) {
    if (norm.forward == reduction)
      norm.state.finalize_forward(sequence_count * norm.values_per_sequence);
  }
}

void BlockState::begin_backward() {
  constants_.backward = pack_weights(/*transpose=*/true);
  const int64_t in = constants_.in, out = constants_.out;
  for (BlockAccumulators& sums : accumulators_) {
    sums.gate = Accumulator(constants_.joints * in);
    sums.spatial = Accumulator(in * out);
    sums.down = Accumulator(constants_.has_down ? in * out : 0);
    sums.skip = Accumulator(constants_.has_skip ? in * out : 0);
    sums.temporal = Accumulator(out * out);
    sums.temporal_bias = sums.shift_in = sums.shift_out = Accumulator(out);
  }
}

void BlockState::reduce_backward(Reduction reduction) {
  for (const NormEntry& norm : norms_) {
    if (norm.backward != reduction) continue;
    const at::Tensor weight = at::empty_like(norm.module.weight), bias = at::empty_like(weight);
    norm.state.finalize_backward(weight.data_ptr<float>(), bias.data_ptr<float>());
    gradients.set(norm.module.weight, weight);
    gradients.set(norm.module.bias, bias);
  }
}

void BlockState::end_backward() {
  using Sums = BlockAccumulators;
  const auto sum_threads = [&](Accumulator Sums::* member, int64_t padded_columns) {
    at::Tensor total =
        at::zeros({(accumulators_[0].*member).size() / padded_columns, padded_columns});
    for (const Sums& sums : accumulators_) (sums.*member).add_to(get_values(total));
    return total;
  };
  const auto [joints, in, out, stride, residual, sign_gradient] = block_.options;
  const auto sum_matrix = [&](Accumulator Sums::* member, int64_t rows) {
    return sum_threads(member, constants_.out).narrow(0, 0, rows).narrow(1, 0, out);
  };
  const auto sum_offsets = [&](Accumulator Sums::* member) {
    const at::Tensor exact = sum_matrix(member, 1)[0];
    return sign_gradient ? convert_to_sign_gradient(exact) : exact;
  };

  const at::Tensor d_gate = sum_threads(&Sums::gate, constants_.in),
                   d_mask = at::empty({joints, in});
  for_each_gate(joints, in,
                [&, source = get_values(d_gate), destination = get_values(d_mask)](int64_t gate,
                                                                                   int64_t index) {
                  // 1 - tanh² = gate · (2 - gate)
                  destination[index] =
                      source[gate] * constants_.gate[gate] * (2 - constants_.gate[gate]);
                });
  gradients.set(block_.mask, d_mask);
  gradients.set(block_.weight, sum_matrix(&Sums::spatial, in));
  gradients.set(block_.temporal->weight, sum_matrix(&Sums::temporal, out).t());
  gradients.set(block_.temporal->bias, sum_matrix(&Sums::temporal_bias, 1)[0]);
  gradients.set(block_.offsets_in, sum_offsets(&Sums::shift_in));
  gradients.set(block_.offsets_out, sum_offsets(&Sums::shift_out));
  // A batch norm subtracts the bias that precedes it, so that bias has no gradient.
  gradients.set(block_.bias, at::zeros({out}));
  for (const auto& [projection, member] :
       {std::pair(block_.down, &Sums::down), std::pair(block_.skip, &Sums::skip)}) {
    if (!projection.linear) continue;
    gradients.set(projection.linear->weight, sum_matrix(member, in).t());
    gradients.set(projection.linear->bias, at::zeros({out}));
  }
}

}  // namespace skelbench::nn::cpu::shift_gcn
