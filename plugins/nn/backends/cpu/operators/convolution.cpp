// Temporal convolution and graph convolution, as GEMMs on tiles of frames.
#include "nn/backends/cpu/kernels/gemm.hpp"
#include "nn/backends/cpu/operators/convolution_base.hpp"
#include "nn/ops/graph_convolution.hpp"

namespace skelbench::nn::cpu {
namespace {

/// The frames [first, first + count).
struct FrameRange {
  int64_t first, count;
};

/// Splits `frames` into tiles of about 320 GEMM rows: enough to amortize packing the weights, and
/// few enough to stay in cache.
std::vector<FrameRange> split_into_tiles(int64_t frames, int64_t rows_per_frame) {
  constexpr int64_t kTargetRows = 320;
  const int64_t count = std::min(frames, (frames * rows_per_frame + kTargetRows - 1) / kTargetRows);
  std::vector<FrameRange> tiles;
  for (int64_t tile = 0; tile < count; ++tile) {
    const int64_t first = frames * tile / count;
    tiles.push_back({first, frames * (tile + 1) / count - first});
  }
  return tiles;
}

/// Computes a temporal convolution as one GEMM per tap and tile, accumulated into the output.
class ConvolutionKernel : public ConvolutionBase {
 public:
  ConvolutionKernel(const Graph& graph, const at::Tensor& weight, TemporalWindow window)
      : ConvolutionBase(graph, weight, window) {}

  bool is_cheap_to_recompute() const override { return in_ * window_.kernel_size <= 32; }

  void forward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    for (const FrameRange tile : split_into_tiles(y.frames, y.joints)) {
      for_each_tap(
          x, tile,
          [&](int64_t tap, FrameRange output_frames, int64_t first_input_frame, bool is_first_tap) {
            Workspace workspace;
            gemm(gather_input_frames(x, first_input_frame, output_frames.count, workspace),
                 get_tap_weights(sequence.inputs[1].value, tap),
                 y.slice_frames(y.value, output_frames.first, output_frames.count), !is_first_tap);
          });
      add_bias(sequence, y.slice_frames(y.value, tile.first, tile.count));
    }
  }

  void backward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    const bool is_pointwise = window_.kernel_size == 1 && window_.stride == 1;
    const OutputMatrix input_gradient =
        is_pointwise ? x.gradient : OutputMatrix{x.get_gradient_accumulator(), true};
    for (const FrameRange tile : split_into_tiles(y.frames, y.joints)) {
      for_each_tap(
          x, tile,
          [&](int64_t tap, FrameRange output_frames, int64_t first_input_frame,
              bool /*is_first_tap*/) {
            Workspace workspace;
            const Matrix gradient =
                y.slice_frames(y.gradient, output_frames.first, output_frames.count);
            const Matrix tap_gradient =
                window_.stride == 1
                    ? x.slice_frames(input_gradient, first_input_frame, output_frames.count)
                    : allocate_matrix(workspace, gradient.rows, in_);
            gemm(gradient, get_transposed_weights(tap), tap_gradient,
                 window_.stride == 1 && input_gradient.accumulate);
            for (int64_t t = 0; t < output_frames.count && window_.stride > 1; ++t) {
              get_elementwise_kernels().scale(
                  x.slice_frames(tap_gradient, t), 1,
                  {x.slice_frames(input_gradient, first_input_frame + t * window_.stride), true});
            }
            gemm(gather_input_frames(x, first_input_frame, output_frames.count, workspace)
                     .transpose(),
                 gradient, get_tap_weights(sequence.inputs[1].gradient, tap), true);
          });
      accumulate_bias_gradient(sequence, y.slice_frames(y.gradient, tile.first, tile.count));
    }
  }

 private:
  /// Calls visit(tap, output_frames, first_input_frame, is_first_tap) for each tap, clipped to the
  /// input. It starts with the tap at offset 0, which covers the tile and so can initialize it.
  template <class Visit>
  void for_each_tap(const Operand& x, FrameRange tile, const Visit& visit) const {
    const auto [kernel_size, stride, dilation, padding] = window_;
    for (int64_t iteration = 0; iteration < kernel_size; ++iteration) {
      const int64_t tap = (iteration + padding / dilation) % kernel_size,
                    offset = tap * dilation - padding;
      int64_t first = tile.first, end = tile.first + tile.count;
      while (first < end && first * stride + offset < 0) ++first;
      while (first < end && (end - 1) * stride + offset >= x.frames) --end;
      if (first < end)
        visit(tap, FrameRange{first, end - first}, first * stride + offset, iteration == 0);
    }
  }

  /// Returns `count` input frames, `stride` apart, as one matrix. Copies only if stride > 1.
  Matrix gather_input_frames(const Operand& x, int64_t first_input_frame, int64_t count,
                             Workspace& workspace) const {
    if (window_.stride == 1) return x.slice_frames(x.value, first_input_frame, count);
    const Matrix rows = allocate_matrix(workspace, count * x.joints, in_);
    for (int64_t t = 0; t < count; ++t) {
      get_elementwise_kernels().scale(
          x.slice_frames(x.value, first_input_frame + t * window_.stride), 1,
          {x.slice_frames(rows, t)});
    }
    return rows;
  }
};

/// Computes a graph convolution. inputs[3] holds the adjacency matrices. The aggregated features
/// are several times the size of x, so they are computed one tile at a time, and recomputed in
/// backward.
class GraphConvolutionKernel : public ConvolutionBase {
 public:
  GraphConvolutionKernel(const Graph& graph, const at::Tensor& weight, TemporalWindow window)
      : ConvolutionBase(graph, weight, window) {}

  void forward(const SequenceOperands& sequence) override {
    const Operand& y = sequence.output;
    for (const FrameRange tile : split_windows_into_tiles(sequence)) {
      Workspace workspace;
      const Matrix rows = y.slice_frames(y.value, tile.first * window_.kernel_size,
                                         tile.count * window_.kernel_size);
      gemm(aggregate_nodes(sequence, tile, workspace), sequence.inputs[1].value, rows, false);
      add_bias(sequence, rows);
    }
  }

  void backward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output, &adjacency = sequence.inputs[3];
    const bool is_pointwise = window_.kernel_size == 1 && window_.stride == 1;
    const OutputMatrix input_gradient =
        is_pointwise ? x.gradient : OutputMatrix{x.get_gradient_accumulator(), true};
    const Matrix adjacency_gradient = adjacency.get_gradient_accumulator();
    for (const FrameRange tile : split_windows_into_tiles(sequence)) {
      Workspace workspace;
      const Matrix gradient = y.slice_frames(y.gradient, tile.first * window_.kernel_size,
                                             tile.count * window_.kernel_size);
      const Matrix aggregated = aggregate_nodes(sequence, tile, workspace);
      gemm(aggregated.transpose(), gradient, sequence.inputs[1].gradient, true);
      accumulate_bias_gradient(sequence, gradient);
      // Overwrites `aggregated` with its own gradient.
      gemm(gradient, get_transposed_weights(0), aggregated, false);
      for_each_window(
          sequence, tile, aggregated,
          [&](Matrix window_rows, int64_t first_node, int64_t first_input_row, int64_t count) {
            gemm(adjacency.value.slice_columns(first_node, count).transpose(), window_rows,
                 input_gradient.slice_rows(first_input_row, count), input_gradient.accumulate);
            gemm(window_rows, x.value.slice_rows(first_input_row, count).transpose(),
                 adjacency_gradient.slice_columns(first_node, count), true);
          });
    }
  }

 private:
  std::vector<FrameRange> split_windows_into_tiles(const SequenceOperands& sequence) const {
    return split_into_tiles(sequence.output.frames / window_.kernel_size,
                            2 * window_.kernel_size * sequence.output.joints);
  }

  /// Calls visit(window_rows, first_node, first_input_row, node_count) for each window of the tile.
  /// `window_rows` is its slice of `aggregated`; the node range excludes the zero padding.
  template <class Visit>
  void for_each_window(const SequenceOperands& sequence, FrameRange tile, Matrix aggregated,
                       const Visit& visit) const {
    const Operand& x = sequence.inputs[0];
    const int64_t rows = sequence.inputs[3].value.rows;
    for (int64_t t = 0; t < tile.count; ++t) {
      const int64_t start = (tile.first + t) * window_.stride - window_.padding;
      const int64_t first = std::max<int64_t>(start, 0),
                    end = std::min(start + window_.kernel_size, x.frames);
      visit(aggregated.reshape(x.value.columns).slice_rows(t * rows, rows),
            (first - start) * x.joints, first * x.joints, (end - first) * x.joints);
    }
  }

  Matrix aggregate_nodes(const SequenceOperands& sequence, FrameRange tile,
                         Workspace& workspace) const {
    const Matrix aggregated =
        allocate_matrix(workspace, tile.count * window_.kernel_size * sequence.output.joints, in_);
    for_each_window(
        sequence, tile, aggregated,
        [&](Matrix window_rows, int64_t first_node, int64_t first_input_row, int64_t count) {
          gemm(sequence.inputs[3].value.slice_columns(first_node, count),
               sequence.inputs[0].value.slice_rows(first_input_row, count), window_rows, false);
        });
    return aggregated;
  }
};

}  // namespace

Value record_operator(const ops::Convolution& op, ValueShape shape, const Value& x,
                      const at::Tensor& weight, const at::Tensor& bias) {
  const at::Tensor full_bias = bias.defined() ? bias : at::zeros({op.out}, weight.options());
  if (should_use_winograd(x, weight, op.window)) return record_winograd(x, weight, full_bias);
  Graph& graph = *x.graph;
  const at::Tensor weight_by_tap = weight.permute({2, 1, 0});
  return add_kernel<ConvolutionKernel>(
      {x, graph.add_parameter(weight_by_tap), graph.add_parameter(full_bias)}, shape, graph,
      weight_by_tap, op.window);
}

Value record_operator(const ops::GraphConvolution& op, ValueShape shape, const Value& x,
                      const Value& adjacency, const at::Tensor& weight, const at::Tensor& bias) {
  Graph& graph = *x.graph;
  const at::Tensor weight_by_tap = weight.t().unsqueeze(0);
  return add_kernel<GraphConvolutionKernel>(
      {x, graph.add_parameter(weight_by_tap), graph.add_parameter(bias), adjacency}, shape, graph,
      weight_by_tap, op.window);
}

}  // namespace skelbench::nn::cpu
