#include "nn/ops/shift_gcn.hpp"

#include <ranges>

#include "nn/backends/cpu/kernels/parallel.hpp"
#include "nn/backends/cpu/kernels/shift_gcn/scatter.hpp"
#include "nn/backends/cpu/operators/shift_gcn_block_state.hpp"
#include "nn/graph/sequence_groups.hpp"

namespace skelbench::nn::cpu {
namespace {

using namespace shift_gcn;
using Reduction = BlockState::Reduction;

/// Above this many bytes of activations, those that are cheapest to recompute are freed, and
/// recomputed in the backward pass.
constexpr int64_t kMaxStoredBytes = int64_t{1200} << 20;

/// The tensors behind SequenceBuffers, with a row for each sequence (one person in one clip).
/// kernels/shift_gcn/kernels.hpp defines the names. Unused tensors are undefined.
struct Activations {
  at::Tensor x, z, d, s, h, out, gradient, x_gradient;
};

struct Layer : Activations {
  BlockState state;
  bool is_recomputed = false;
};

at::ScalarType get_scalar_type(Precision precision) {
  return precision == Precision::kFp32 ? at::kFloat : at::kBFloat16;
}

/// Runs Shift-GCN blocks on the CPU. The input has padded channels, and is deduplicated to one
/// sequence per group of `groups`. The output is fp32, and includes the duplicates.
class ShiftGcnExecutor : public Executor {
 public:
  ShiftGcnExecutor(const ShiftGcnBlocks& blocks, int64_t frames, SequenceGroups groups,
                   Precision precision)
      : groups_(std::move(groups)),
        precision_(precision),
        channels_(blocks.back()->options.out),
        forward_(get_forward_kernels(precision)),
        backward_(get_backward_kernels(precision)) {
    layers_.reserve(blocks.size());
    for (const auto& block : blocks) {
      layers_.push_back({{}, BlockState(*block, frames, precision)});
      frames = layers_.back().state.get_constants().count_output_frames();
    }
    for_each_block(&BlockState::begin_forward);
  }

  /// Runs the forward pass in evaluation mode. Each sequence goes through all blocks while it is in
  /// cache.
  at::Tensor infer(const at::Tensor& x) {
    int64_t max_size = 0;
    for (const Layer& layer : layers_) {
      const BlockConstants& block = layer.state.get_constants();
      max_size = std::max(max_size, block.frames * block.joints * block.out);
    }
    constexpr int64_t kBuffersPerThread = 5;
    const at::Tensor workspace =
                         at::empty({get_thread_count() * kBuffersPerThread, max_size}, x.options()),
                     output = allocate_output();
    parallel_for(x.size(0), false, [&](int thread, int64_t index) {
      const auto get_buffer = [&](int i) {
        return get_row(workspace, thread * kBuffersPerThread + i);
      };
      SequenceBuffers sequence{.x = get_row(x, index),
                               .z = get_buffer(0),
                               .d = get_buffer(1),
                               .s = get_buffer(2),
                               .out = get_buffer(3)};
      for (Layer& layer : layers_) {
        forward_.infer(layer.state.get_constants(), sequence, layer.state.get_accumulators(thread));
        sequence.x = std::exchange(sequence.out, get_buffer(sequence.out == get_buffer(3) ? 4 : 3));
      }
      write_output(sequence.x, index, output);
    });
    return output;
  }

  at::Tensor forward(at::TensorList inputs) override {
    const at::Tensor x = inputs[0].detach();
    parameters_ = inputs.slice(1).vec();
    select_recomputed_layers(x);
    // A block's last kernel runs with the next block's first, while the sequence is in cache.
    Layer* previous = nullptr;
    for (Layer& layer : layers_) {
      layer.x = previous == nullptr
                    ? x
                    : previous->out = allocate_activation(*previous, /*strided=*/true);
      allocate_spatial_outputs(layer);
      for_each_sequence([&](int thread, int64_t sequence) {
        if (previous != nullptr) run_kernel(forward_.output_forward, *previous, thread, sequence);
        run_kernel(forward_.spatial_forward, layer, thread, sequence);
      });
      if (previous != nullptr && previous->is_recomputed) previous->s.reset();
      layer.state.reduce_forward(Reduction::kSpatial, groups_.get_sequence_count());
      run_kernel(forward_.accumulate_y_statistics, layer);
      layer.state.reduce_forward(Reduction::kIn, groups_.get_sequence_count());
      layer.h = allocate_activation(layer, /*strided=*/false);
      run_kernel(forward_.temporal_forward, layer);
      layer.state.reduce_forward(Reduction::kOut, groups_.get_sequence_count());
      if (layer.is_recomputed) layer.z = layer.d = at::Tensor();
      previous = &layer;
    }
    Layer& last = layers_.back();
    const at::Tensor output = allocate_output(),
                     workspace = allocate_activation(last, /*strided=*/true, get_thread_count());
    for_each_sequence([&](int thread, int64_t index) {
      SequenceBuffers sequence = get_sequence_buffers(last, index);
      sequence.out = get_row(workspace, thread);
      forward_.output_forward(last.state.get_constants(), sequence,
                              last.state.get_accumulators(thread));
      write_output(sequence.out, index, output);
    });
    return output;
  }

  std::vector<at::Tensor> backward(const at::Tensor& output,
                                   const at::Tensor& output_gradient) override {
    for_each_block(&BlockState::begin_backward);
    Layer& last = layers_.back();
    prepare_backward(last, allocate_activation(last, /*strided=*/true));
    for_each_sequence([&](int thread, int64_t sequence) {
      gather_sequence_gradient(output_gradient.const_data_ptr<float>(),
                               output.const_data_ptr<float>(), groups_[sequence],
                               output.size(1) * output.size(2), channels_, precision_,
                               get_row(last.gradient, sequence));
      run_kernel(backward_.reduce_output_gradient, last, thread, sequence);
    });
    at::Tensor x_gradient;
    for (Layer& layer : layers_ | std::views::reverse) {
      Layer* const previous = &layer != layers_.data() ? &layer - 1 : nullptr;
      layer.state.reduce_backward(Reduction::kOut);
      run_kernel(backward_.temporal_backward, layer);
      layer.state.reduce_backward(Reduction::kIn);
      run_kernel(backward_.reduce_spatial_gradient, layer);
      layer.state.reduce_backward(Reduction::kSpatial);
      x_gradient = layer.x_gradient =
          layer.x.sizes() == layer.gradient.sizes() ? layer.gradient : at::empty_like(layer.x);
      if (previous != nullptr) prepare_backward(*previous, x_gradient);
      for_each_sequence([&](int thread, int64_t sequence) {
        run_kernel(backward_.spatial_backward, layer, thread, sequence);
        if (previous != nullptr)
          run_kernel(backward_.reduce_output_gradient, *previous, thread, sequence);
      });
      static_cast<Activations&>(layer) = {};
    }
    for_each_block(&BlockState::end_backward);
    GradientMap gradients;
    for (Layer& layer : layers_) gradients.merge(layer.state.gradients);
    return gradients.list(x_gradient, parameters_);
  }

 private:
  static void* get_row(const at::Tensor& tensor, int64_t index) {
    return tensor.defined() ? static_cast<char*>(tensor.data_ptr()) +
                                  index * tensor.stride(0) * tensor.itemsize()
                            : nullptr;
  }

  at::Tensor allocate_activation(const Layer& layer, bool strided,
                                 std::optional<int64_t> sequence_count = {}) const {
    const BlockConstants& block = layer.state.get_constants();
    return at::empty(
        {sequence_count.value_or(groups_.size()),
         strided ? block.count_output_frames() : block.frames, block.joints, block.out},
        get_scalar_type(precision_));
  }

  at::Tensor allocate_output() const {
    const BlockConstants& block = layers_.back().state.get_constants();
    return at::empty(
        {groups_.get_sequence_count(), block.count_output_frames(), block.joints, channels_},
        at::kFloat);
  }

  void allocate_spatial_outputs(Layer& layer) const {
    const BlockConstants& block = layer.state.get_constants();
    layer.z = allocate_activation(layer, /*strided=*/false);
    if (block.has_down) layer.d = allocate_activation(layer, /*strided=*/false);
    if (block.has_skip) layer.s = allocate_activation(layer, /*strided=*/true);
  }

  void write_output(const void* sequence, int64_t group, const at::Tensor& output) const {
    scatter_sequence(sequence, precision_, output.size(1) * output.size(2), channels_,
                     groups_[group], output.data_ptr<float>());
  }

  /// Selects the layers whose z, d and s are recomputed, to meet kMaxStoredBytes. Recomputation
  /// costs least per byte in the narrowest blocks, so selection starts at the first block. The
  /// widest blocks are never recomputed.
  void select_recomputed_layers(const at::Tensor& x) {
    const auto count_bytes = [&](const BlockConstants& block, int full_count, int strided_count) {
      return (full_count * block.frames + strided_count * block.count_output_frames()) *
             block.joints * block.out * x.size(0) * static_cast<int64_t>(x.itemsize());
    };
    const auto count_spatial_bytes = [&](const BlockConstants& block) {
      return count_bytes(block, block.has_down ? 2 : 1, block.has_skip ? 1 : 0);
    };
    int64_t stored_bytes = 0;
    for (const Layer& layer : layers_) {
      const BlockConstants& block = layer.state.get_constants();
      stored_bytes += count_spatial_bytes(block) + count_bytes(block, 1, 1);
    }
    for (Layer& layer : layers_) {
      const BlockConstants& block = layer.state.get_constants();
      if (stored_bytes <= kMaxStoredBytes || block.out == pad_channels(channels_)) break;
      layer.is_recomputed = true;
      stored_bytes -= count_spatial_bytes(block);
    }
  }

  void prepare_backward(Layer& layer, const at::Tensor& gradient) {
    layer.gradient = gradient;
    if (!layer.is_recomputed) return;
    allocate_spatial_outputs(layer);
    run_kernel(forward_.recompute, layer);
  }

  SequenceBuffers get_sequence_buffers(const Layer& layer, int64_t index) const {
    return {static_cast<float>(groups_[index].size()),
            get_row(layer.x, index),
            get_row(layer.z, index),
            get_row(layer.d, index),
            get_row(layer.s, index),
            get_row(layer.h, index),
            get_row(layer.out, index),
            get_row(layer.gradient, index),
            get_row(layer.x_gradient, index)};
  }

  void run_kernel(Kernel kernel, Layer& layer, int thread, int64_t sequence) const {
    kernel(layer.state.get_constants(), get_sequence_buffers(layer, sequence),
           layer.state.get_accumulators(thread));
  }

  void run_kernel(Kernel kernel, Layer& layer) {
    for_each_sequence(
        [&](int thread, int64_t sequence) { run_kernel(kernel, layer, thread, sequence); });
  }

  void for_each_sequence(const std::function<void(int, int64_t)>& function) {
    parallel_for(groups_.size(), reverse_, function);
    reverse_ = !reverse_;
  }

  /// Calls `method` on each block's state. Assigns the blocks to threads round-robin, because the
  /// later blocks are larger.
  void for_each_block(void (BlockState::*method)()) {
    const int thread_count = get_thread_count();
    parallel_for(thread_count, false, [&](int thread, int64_t) {
      for (size_t i = thread; i < layers_.size(); i += thread_count) (layers_[i].state.*method)();
    });
  }

  SequenceGroups groups_;
  Precision precision_;
  int64_t channels_;
  ForwardKernels forward_;
  BackwardKernels backward_;
  std::vector<Layer> layers_;
  std::vector<at::Tensor> parameters_;
  bool reverse_ = false;
};

}  // namespace

at::Tensor run(const ops::ShiftGcn& op, const at::Tensor& x, Precision precision) {
  SequenceGroups groups(op.batch, x.size(0));
  const at::Tensor input = at::constant_pad_nd(groups.deduplicate(x).to(get_scalar_type(precision)),
                                               {0, pad_channels(x.size(3)) - x.size(3)})
                               .contiguous();
  const auto executor =
      c10::make_intrusive<ShiftGcnExecutor>(op.blocks, x.size(1), std::move(groups), precision);
  return op.training ? execute(executor, op.list_inputs(input)) : executor->infer(input);
}

}  // namespace skelbench::nn::cpu
