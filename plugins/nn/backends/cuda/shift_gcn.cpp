#include "nn/ops/shift_gcn.hpp"

#include "nn/backends/batch_norm_tensors.hpp"
#include "nn/backends/cuda/kernels/launch.hpp"
#include "nn/backends/executor.hpp"

#ifdef SKELBENCH_CUDA
#include <c10/cuda/CUDAStream.h>
#endif

namespace skelbench::nn::cuda {
namespace {

using at::Tensor;

/// The thread block count in CPU emulation. It is small, so that each thread processes several
/// tiles even in a small test.
constexpr int kEmulatedBlockCount = 7;

/// Runs `kernel` on each tile of `domain`. If `returns_sums`, returns the kernel's sums as
/// [kSumCount, joints, channels]; otherwise returns an undefined tensor.
template <class Kernel>
Tensor run_kernel(const Kernel& kernel, const Tensor& domain,
                  bool returns_sums = Kernel::kSumCount > 0) {
  const auto get_size = [&](int axis) { return static_cast<int>(domain.size(axis)); };
  LaunchConfig config{get_size(0), get_size(1), get_size(2), get_size(3)};
  Tensor partial_sums;
  const auto allocate_partial_sums = [&](int blocks) -> float* {
    config.set_partition_count(blocks);
    if (!returns_sums) return nullptr;
    partial_sums = at::empty({config.partition_count, Kernel::kSumCount, get_size(2), get_size(3)},
                             domain.options().dtype(at::kFloat));
    return partial_sums.data_ptr<float>();
  };
#ifdef SKELBENCH_CUDA
  if (domain.is_cuda()) {
    float* sums = allocate_partial_sums(get_resident_block_count(kernel, config));
    launch(kernel, config, sums, c10::cuda::getCurrentCUDAStream(domain.get_device()).stream());
  }
#endif
  if (!domain.is_cuda()) {
    float* sums = allocate_partial_sums(kEmulatedBlockCount);
    emulate(kernel, config, sums);
  }
  return returns_sums ? partial_sums.sum(0) : Tensor();
}

/// The state of a batch norm during one forward and backward pass.
class BatchNormState {
 public:
  /// Computes the coefficients that normalize `x`. `sums` holds Σx and Σx², and is unused in
  /// evaluation.
  void finalize_forward(const BatchNorm& module, const Tensor& folded_bias, const Tensor& x,
                        const Tensor& sums) {
    module_ = &module;
    const BatchNormTensors tensors = get_batch_norm_tensors(module, x.size(3), folded_bias);
    features_ = at::empty({1, 1, tensors.rows, tensors.channels, sizeof(BatchNormFeature)},
                          x.options().dtype(at::kByte));
    kernel_ = {
        .tensors = tensors,
        .features = static_cast<BatchNormFeature*>(features_.data_ptr()),
        .joints_per_feature = static_cast<int>(x.size(2) / tensors.rows),
        .count = static_cast<double>(x.numel()) / static_cast<double>(module.weight.numel())};
    if (module.is_training()) bind_sums(sums, 1);
    run_kernel(kernel_, features_);
  }

  /// Computes the backward coefficients, and stores the weight and bias gradients in `gradients`.
  /// sums[0] is Σdy, and sums[second_index] is Σdy·x.
  void finalize_backward(const Tensor& sums, int second_index, GradientMap& gradients) {
    const Tensor weight = at::empty_like(module_->weight), bias = at::empty_like(weight);
    bind_sums(sums, second_index);
    kernel_.d_weight = weight.data_ptr<float>();
    kernel_.d_bias = bias.data_ptr<float>();
    run_kernel(kernel_, features_);
    gradients.set(module_->weight, weight);
    gradients.set(module_->bias, bias);
  }

  operator BatchNormView() const { return {kernel_.features, kernel_.tensors.rows > 1}; }

 private:
  void bind_sums(const Tensor& sums, int second_index) {
    kernel_.first_sums = sums.const_data_ptr<float>();
    kernel_.second_sums = kernel_.first_sums + second_index * sums.stride(0);
  }

  const BatchNorm* module_ = nullptr;
  Tensor features_;
  FinalizeBatchNorm kernel_{};
};

/// The state of a ShiftGcnBlock during one forward and backward pass. kernels/shift_gcn.hpp defines
/// the names of the activations.
template <class T>
class BlockState {
 public:
  explicit BlockState(const ShiftGcnBlock& block) : block_(block) {}

  Tensor forward(const Tensor& x) {
    const ShiftGcnBlock& block = block_;
    const bool training = block.is_training();
    x_ = x;
    a_ = at::empty_like(x);
    run_kernel(GateJoints<T>{get_view(x), get_view(a_), get_data(block.mask)}, a_);
    p_ = multiply_channels(a_, spatial_ = cast_weight(block.weight));
    spatial_norm_.finalize_forward(*block.spatial_norm, block.bias, p_, compute_moments(p_, +1));
    if (block.down.linear) project_forward(block.down, x, down_);

    y_ = at::empty_like(p_);
    Tensor sums =
        run_kernel(AddRelu<T>{get_view(p_), get_view(block.down.linear ? down_.output : x),
                              get_view(y_), spatial_norm_, down_.norm, -1},
                   y_, training);
    norm_in_.finalize_forward(*block.norm_in, {}, y_, sums);

    u_ = at::empty_like(p_);
    run_kernel(
        ShiftIn<T>{get_view(y_), get_view(u_), norm_in_, make_frame_shift(block.offsets_in, 1)},
        u_);
    temporal_ = cast_weight(block.temporal->weight);
    q_ = multiply_channels(u_, temporal_.t());
    const Tensor strided = x.slice(1, 0, x.size(1), block.options.stride);
    w_ = at::empty({p_.size(0), strided.size(1), p_.size(2), p_.size(3)}, p_.options());
    sums = run_kernel(ShiftOut<T>{get_view(q_), get_view(w_), get_data(block.temporal->bias),
                                  make_frame_shift(block.offsets_out, block.options.stride)},
                      w_, training);
    norm_out_.finalize_forward(*block.norm_out, {}, w_, sums);
    if (block.skip.linear) project_forward(block.skip, strided.contiguous(), skip_);

    out_ = at::empty_like(w_);
    run_kernel(AddRelu<T>{get_view(w_),
                          get_view(block.options.residual && !block.skip.linear ? x : skip_.output),
                          get_view(out_), norm_out_, skip_.norm, 0},
               out_, /*returns_sums=*/false);
    return out_;
  }

  /// Returns the input gradient, and stores the parameter gradients in `gradients`. The offset and
  /// temporal bias gradients are [joints, channels], for sum_over_joints() to reduce.
  Tensor backward(const Tensor& d_out, GradientMap& gradients) {
    const ShiftGcnBlock& block = block_;
    const Tensor d_sum = at::empty_like(w_);
    Tensor sums = run_kernel(AddReluBackward<T>{get_view(d_out),
                                                get_view(out_),
                                                get_view(w_),
                                                get_view(skip_.output),
                                                get_view(d_sum),
                                                {},
                                                0},
                             d_sum);
    norm_out_.finalize_backward(sums, 1, gradients);
    Tensor d_skip = block.options.residual ? d_sum : Tensor();
    if (block.skip.linear) d_skip = project_backward(block.skip, skip_, sums, d_sum, gradients);

    const Tensor d_q = at::empty_like(q_);
    sums =
        run_kernel(ShiftOutBackward<T>{get_view(d_sum), get_view(w_), get_view(q_), get_view(d_q),
                                       norm_out_, get_data(block.temporal->bias),
                                       make_frame_shift(block.offsets_out, block.options.stride)},
                   d_q);
    gradients.set(block.temporal->bias, sums[0]);
    gradients.set(block.offsets_out, sums[1]);
    gradients.set(block.temporal->weight, compute_weight_gradient(d_q, u_));

    // Reuses `u_`, `q_` and `d_q` as gradient buffers.
    const Tensor d_u = multiply_channels(d_q, temporal_), &d_normalized = u_, &d_y = q_, &d_p = d_q;
    sums = run_kernel(ShiftInBackward<T>{get_view(d_u), get_view(y_), get_view(d_normalized),
                                         norm_in_, make_frame_shift(block.offsets_in, 1)},
                      y_);
    norm_in_.finalize_backward(sums, 1, gradients);
    gradients.set(block.offsets_in, sums[2]);

    sums = run_kernel(AddReluBackward<T>{get_view(d_normalized), get_view(y_), get_view(p_),
                                         get_view(down_.output), get_view(d_y), norm_in_, -1},
                      y_);
    spatial_norm_.finalize_backward(sums, 1, gradients);
    const Tensor d_down =
        block.down.linear ? project_backward(block.down, down_, sums, d_y, gradients) : d_y;

    run_kernel(BatchNormBackward<T>{get_view(p_), get_view(d_y), get_view(d_p), spatial_norm_, +1},
               p_);
    gradients.set(block.weight, compute_weight_gradient(a_, d_p));
    gradients.set(block.bias, at::zeros_like(block.bias));
    const Tensor d_a = multiply_channels(d_p, spatial_.t());
    sums = run_kernel(GateJointsBackward<T>{get_view(x_), get_view(d_a), get_view(d_down),
                                            get_view(d_skip), get_view(a_), get_data(block.mask),
                                            static_cast<int>(block.options.stride)},
                      a_);
    gradients.set(block.mask, sums[0]);
    return a_;
  }

 private:
  struct ProjectionState {
    Tensor input, weight, output;
    BatchNormState norm;
  };

  static FeatureMapView<T> get_view(const Tensor& tensor) {
    if (!tensor.defined()) return {};
    TORCH_CHECK(
        tensor.numel() <= UINT32_MAX,
        "a feature map has more than 2^32 values; lower train.batch, data.frames or the width");
    return {tensor.data_ptr<T>(), static_cast<int>(tensor.size(1)),
            static_cast<uint32_t>(tensor.size(2) * tensor.size(3))};
  }
  static const float* get_data(const Tensor& tensor) { return tensor.const_data_ptr<float>(); }
  static Tensor cast_weight(const Tensor& weight) {
    return weight.to(c10::CppTypeToScalarType<T>::value);
  }
  static Tensor multiply_channels(const Tensor& x, const Tensor& matrix) {
    return x.flatten(0, 2).mm(matrix).unflatten(0, x.sizes().slice(0, 3));
  }
  static Tensor compute_weight_gradient(const Tensor& left, const Tensor& right) {
    return left.flatten(0, 2).t().mm(right.flatten(0, 2));
  }

  FrameShift make_frame_shift(const Tensor& offsets, int64_t stride) const {
    return {get_data(offsets), static_cast<int>(x_.size(1)), static_cast<int>(stride)};
  }

  /// Returns Σx and Σx² of `x` with its joints shifted by -`direction`, or an undefined tensor in
  /// evaluation.
  Tensor compute_moments(const Tensor& x, int direction) const {
    return block_.is_training() ? run_kernel(AccumulateStatistics<T>{get_view(x), direction}, x)
                                : Tensor();
  }

  void project_forward(const ShiftGcnBlock::Projection& projection, const Tensor& input,
                       ProjectionState& state) const {
    state.input = input;
    state.weight = cast_weight(projection.linear->weight);
    state.output = multiply_channels(input, state.weight.t());
    state.norm.finalize_forward(*projection.norm, projection.linear->bias, state.output,
                                compute_moments(state.output, 0));
  }

  /// Returns the gradient of the projection's input. `d_normalized` and `sums` come from
  /// AddReluBackward.
  static Tensor project_backward(const ShiftGcnBlock::Projection& projection,
                                 ProjectionState& state, const Tensor& sums,
                                 const Tensor& d_normalized, GradientMap& gradients) {
    state.norm.finalize_backward(sums, 2, gradients);
    const Tensor d_output = at::empty_like(state.output);
    run_kernel(BatchNormBackward<T>{get_view(state.output), get_view(d_normalized),
                                    get_view(d_output), state.norm, 0},
               d_output);
    gradients.set(projection.linear->weight, compute_weight_gradient(d_output, state.input));
    gradients.set(projection.linear->bias, at::zeros_like(projection.linear->bias));
    return multiply_channels(d_output, state.weight);
  }

  const ShiftGcnBlock& block_;
  Tensor spatial_, temporal_, x_, a_, p_, y_, u_, q_, w_, out_;
  BatchNormState spatial_norm_, norm_in_, norm_out_;
  ProjectionState down_, skip_;
};

/// Sums the gradients of `parameters` over the joints, then applies convert_to_sign_gradient if
/// `sign_gradient`. The gradients are concatenated first, because a kernel launch costs more than
/// each sum.
void sum_over_joints(const std::vector<Tensor>& parameters, bool sign_gradient,
                     GradientMap& gradients) {
  std::vector<Tensor> by_joint;
  std::vector<int64_t> sizes;
  for (const Tensor& parameter : parameters) {
    by_joint.push_back(gradients.get(parameter));
    sizes.push_back(parameter.numel());
  }
  const Tensor sums = at::cat(by_joint, 1).sum(0);
  const std::vector<Tensor> parts =
      (sign_gradient ? convert_to_sign_gradient(sums) : sums).split_with_sizes(sizes);
  for (size_t i = 0; i < parts.size(); ++i) gradients.set(parameters[i], parts[i]);
}

template <class T>
class ShiftGcnExecutor : public Executor {
 public:
  explicit ShiftGcnExecutor(ShiftGcnBlocks blocks) : blocks_(std::move(blocks)) {}

  Tensor forward(at::TensorList inputs) override {
    parameters_ = inputs.slice(1).vec();
    Tensor y = inputs[0].detach();
    for (const auto& block : blocks_) y = states_.emplace_back(*block).forward(y);
    return y.to(at::kFloat).detach();
  }

  std::vector<Tensor> backward(const Tensor& /*output*/, const Tensor& output_gradient) override {
    GradientMap gradients;
    Tensor gradient = output_gradient.to(c10::CppTypeToScalarType<T>::value);
    for (; !states_.empty(); states_.pop_back())
      gradient = states_.back().backward(gradient, gradients);
    std::vector<Tensor> biases, offsets;
    for (const auto& block : blocks_) {
      biases.push_back(block->temporal->bias);
      offsets.insert(offsets.end(), {block->offsets_in, block->offsets_out});
    }
    sum_over_joints(biases, /*sign_gradient=*/false, gradients);
    sum_over_joints(offsets, blocks_[0]->options.sign_gradient, gradients);
    return gradients.list(gradient, parameters_);
  }

 private:
  ShiftGcnBlocks blocks_;
  std::vector<BlockState<T>> states_;
  std::vector<Tensor> parameters_;
};

template <class T>
Tensor run_blocks(const ops::ShiftGcn& op, const Tensor& x) {
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  Tensor y = x.to(c10::CppTypeToScalarType<T>::value).contiguous();
  if (op.training)
    return execute(c10::make_intrusive<ShiftGcnExecutor<T>>(op.blocks), op.list_inputs(y));
  for (const auto& block : op.blocks) y = BlockState<T>(*block).forward(y);
  return y.to(at::kFloat);
}

}  // namespace

Tensor run(const ops::ShiftGcn& op, const Tensor& x, Precision precision) {
  return precision == Precision::kFp32 ? run_blocks<float>(op, x)
                                       : run_blocks<c10::BFloat16>(op, x);
}

}  // namespace skelbench::nn::cuda
