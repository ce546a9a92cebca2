// Winograd convolution (Lavin and Gray 2016), for the 9-tap filters of ST-GCN and 2s-AGCN.
//
// F(5, 5) computes 5 outputs of a 5-tap filter with 9 multiplications instead of 25. The input tile
// and the filter are each transformed to 9 planes (one per interpolation point), multiplied with
// one GEMM per plane, and transformed back. The 9 taps are split into two 5-tap subfilters, 5
// frames apart, which share the transformed input: 18 multiplications instead of 45.
#include "nn/backends/cpu/kernels/gemm.hpp"
#include "nn/backends/cpu/operators/convolution_base.hpp"

namespace skelbench::nn::cpu {
namespace {

constexpr int64_t kTaps = 9, kTileFrames = 5, kSubfilterCount = 2,
                  kPlaneCount = 2 * kTileFrames - 1;

/// Returns the Vandermonde matrix [kPlaneCount, coefficient_count] of the interpolation points. The
/// last row is the point at infinity. These points keep the rounding error small.
at::Tensor make_vandermonde_matrix(int64_t coefficient_count) {
  const at::Tensor points = at::tensor({0., 1., -1., 2., -2., .5, -.5, -.25}, at::kDouble);
  return at::cat({points.unsqueeze(1).pow(at::arange(coefficient_count)),
                  at::eye(coefficient_count, at::kDouble).slice(0, -1)});
}

/// The filter transform G [planes, 5], whose transpose is also the output transform Aᵀ, and the
/// input transform Bᵀ [planes, 9].
struct Transforms {
  at::Tensor filter_transform = make_vandermonde_matrix(kTileFrames).to(at::kFloat);
  at::Tensor input_transform =
      make_vandermonde_matrix(kPlaneCount).inverse().t().to(at::kFloat).contiguous();
};

const Transforms& get_transforms() {
  static const Transforms& transforms = *new Transforms;
  return transforms;
}

Matrix view_as_matrix(const at::Tensor& transform) {
  return {transform.data_ptr<float>(), transform.size(0), transform.size(1)};
}

class Winograd : public ConvolutionBase {
 public:
  /// `weight` is the transformed filter, [planes · subfilters, in, out].
  Winograd(const Graph& graph, const at::Tensor& weight, int64_t frames)
      : ConvolutionBase(graph, weight, {kTaps}),
        input_tiling_{view_as_matrix(get_transforms().input_transform),
                      (frames + kTileFrames - 1) / kTileFrames + kSubfilterCount - 1, kTaps / 2},
        output_tiling_{view_as_matrix(get_transforms().filter_transform),
                       (frames + kTileFrames - 1) / kTileFrames, 0} {}

  void forward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    Workspace workspace;
    const Matrix planes = input_tiling_.transform_to_planes(x, x.value, workspace),
                 output_planes = output_tiling_.allocate_planes(y, workspace);
    for_each_filter(x, [&](int64_t filter, int64_t plane, int64_t first_row, int64_t row_count) {
      gemm(get_plane(planes, plane, in_).slice_rows(first_row, row_count),
           get_tap_weights(sequence.inputs[1].value, filter), get_plane(output_planes, plane, out_),
           first_row > 0);
    });
    output_tiling_.transform_to_frames(output_planes, y, {y.value});
    add_bias(sequence, y.value);
  }

  void backward(const SequenceOperands& sequence) override {
    const Operand &x = sequence.inputs[0], &y = sequence.output;
    Workspace workspace;
    const Matrix gradient = output_tiling_.transform_to_planes(y, y.gradient, workspace);
    accumulate_bias_gradient(sequence, y.gradient);
    const Matrix planes = input_tiling_.transform_to_planes(x, x.value, workspace);
    for_each_filter(x, [&](int64_t filter, int64_t plane, int64_t first_row, int64_t row_count) {
      gemm(get_plane(planes, plane, in_).slice_rows(first_row, row_count).transpose(),
           get_plane(gradient, plane, out_), get_tap_weights(sequence.inputs[1].gradient, filter),
           true);
    });
    for_each_filter(x, [&](int64_t filter, int64_t plane, int64_t first_row, int64_t row_count) {
      const Matrix plane_gradient = get_plane(planes, plane, in_);
      if (first_row == 0)
        std::fill(plane_gradient[row_count], plane_gradient[plane_gradient.rows], 0.0F);
      gemm(get_plane(gradient, plane, out_), get_transposed_weights(filter),
           plane_gradient.slice_rows(first_row, row_count), first_row > 0);
    });
    input_tiling_.transform_to_frames(planes, x, {x.get_gradient_accumulator(), true});
  }

 private:
  /// Transforms between frames and planes [kPlaneCount, tiles · joints · channels]. Tile i starts
  /// at frame i · kTileFrames - padding, and covers one frame per column of `transform`.
  struct Tiling {
    Matrix transform;
    int64_t tile_count, padding;

    Matrix allocate_planes(const Operand& operand, Workspace& workspace) const {
      return allocate_matrix(workspace, kPlaneCount,
                             tile_count * operand.joints * operand.value.columns);
    }

    Matrix transform_to_planes(const Operand& operand, Matrix values, Workspace& workspace) const {
      const Matrix planes = allocate_planes(operand, workspace);
      for_each_tile(operand, values, planes,
                    [](Matrix transform_columns, Matrix frames, Matrix tile_planes) {
                      gemm(transform_columns, frames, tile_planes, false);
                    });
      return planes;
    }

    void transform_to_frames(Matrix planes, const Operand& operand, OutputMatrix values) const {
      for_each_tile(operand, values, planes,
                    [&](Matrix transform_columns, Matrix frames, Matrix tile_planes) {
                      gemm(transform_columns.transpose(), tile_planes, frames, values.accumulate);
                    });
    }

    /// Calls visit(transform_columns, frames, tile_planes) for each tile, clipped to the frames
    /// inside the clip. The planes of a tile entirely outside the clip are set to zero.
    template <class Visit>
    void for_each_tile(const Operand& operand, Matrix values, Matrix planes,
                       const Visit& visit) const {
      const int64_t frame_size = operand.joints * values.columns;
      for (int64_t tile = 0; tile < tile_count; ++tile) {
        const int64_t start = tile * kTileFrames - padding, first = std::max<int64_t>(start, 0);
        const int64_t count = std::min(start + transform.columns, operand.frames) - first;
        const Matrix tile_planes = planes.slice_columns(tile * frame_size, frame_size);
        if (count > 0) {
          visit(transform.slice_columns(first - start, count),
                values.reshape(frame_size).slice_rows(first, count), tile_planes);
        } else {
          for (int64_t plane = 0; plane < kPlaneCount; ++plane)
            std::fill_n(tile_planes[plane], frame_size, 0.0F);
        }
      }
    }
  };

  static Matrix get_plane(Matrix planes, int64_t plane, int64_t channels) {
    return planes.slice_rows(plane, 1).reshape(channels);
  }

  /// Calls visit(filter, plane, first_row, row_count) for each (plane, subfilter) pair. The second
  /// subfilter reads the plane one tile later.
  template <class Visit>
  void for_each_filter(const Operand& x, const Visit& visit) const {
    for (int64_t filter = 0; filter < kPlaneCount * kSubfilterCount; ++filter)
      visit(filter, filter / kSubfilterCount, filter % kSubfilterCount * x.joints,
            output_tiling_.tile_count * x.joints);
  }

  Tiling input_tiling_, output_tiling_;
};

}  // namespace

bool should_use_winograd(const Value& x, const at::Tensor& weight, TemporalWindow window) {
  return window.kernel_size == kTaps && window.stride == 1 && window.dilation == 1 &&
         window.padding == kTaps / 2 && x.frames > 2 * kTileFrames && weight.size(0) >= 32;
}

Value record_winograd(const Value& x, const at::Tensor& weight, const at::Tensor& bias) {
  const at::Tensor filters = at::constant_pad_nd(
      weight.permute({2, 1, 0}), {0, 0, 0, 0, 0, kSubfilterCount * kTileFrames - kTaps});
  const at::Tensor planes =
      get_transforms()
          .filter_transform
          .mm(filters.view({kSubfilterCount, kTileFrames, -1}).transpose(0, 1).flatten(1))
          .view({-1, weight.size(1), weight.size(0)});
  Graph& graph = *x.graph;
  return add_kernel<Winograd>({x, graph.add_parameter(planes), graph.add_parameter(bias)},
                              {x.frames, x.joints, weight.size(0)}, graph, planes, x.frames);
}

}  // namespace skelbench::nn::cpu
