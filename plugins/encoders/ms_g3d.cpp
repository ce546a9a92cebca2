#include "nn/modules/adjacency.hpp"
#include "nn/modules/block_encoder.hpp"
#include "nn/modules/multi_scale_branches.hpp"

using namespace skelbench;
using namespace skelbench::nn;

namespace {

/// A graph convolution with one adjacency matrix per hop distance, plus a learned residual.
struct MultiScaleGraphConvolution : torch::nn::Module {
  MultiScaleGraphConvolution(const at::Tensor& adjacency, int64_t scales, int64_t in, int64_t out,
                             TemporalWindow window = {})
      : static_adjacency(make_disentangled_adjacency(adjacency, scales)),
        learned_adjacency(register_parameter(
            "A_res",
            at::empty({scales * adjacency.size(0), adjacency.size(0)}).uniform_(-1e-6, 1e-6))),
        projection(*this, {"mlp.layers.0", "mlp.layers.1"}, scales * in, out),
        window(window) {}

  Value operator()(const Value& x) const {
    const at::Tensor& matrices = static_adjacency.convert_like(learned_adjacency);
    const Value y = convolve_graph(
        x, (matrices + learned_adjacency.view_as(matrices)).transpose(0, 1),
        projection.convolution->weight.squeeze(2), projection.convolution->bias, window);
    return relu(batch_norm(y, {projection.norm}));
  }

  ConstantAdjacency static_adjacency;
  at::Tensor learned_adjacency;
  ConvolutionBatchNorm projection;
  TemporalWindow window;
};

struct MultiScaleTemporal : torch::nn::Module {
  MultiScaleTemporal(int64_t in, int64_t out, int64_t stride, bool apply_relu = true)
      : branches(add_module<MultiScaleBranches>(
            *this, "branches",
            MultiScaleBranches::Options{in, out, stride, /*kernel_size=*/3, /*dilation_count=*/4})),
        residual(make_shortcut(*this, {"residual.conv", "residual.bn"}, in, out, stride)),
        apply_relu(apply_relu) {}

  Value operator()(const Value& x) const {
    return (apply_relu ? relu : add)((*branches)(x), residual(x));
  }

  std::shared_ptr<MultiScaleBranches> branches;
  ConvolutionBatchNorm residual;
  bool apply_relu;
};

/// A graph convolution over a window of frames, in which a joint is adjacent to itself and to its
/// neighbours in every frame; then a convolution that collapses the window to one frame.
struct G3d : torch::nn::Module {
  G3d(const at::Tensor& adjacency, int64_t scales, int64_t in, int64_t out, TemporalWindow window)
      // As in the authors' code, the graph convolution changes the channel count only if `in` is 3.
      : hidden_channels(in == 3 ? out : in),
        graph(add_module<MultiScaleGraphConvolution>(
            *this, "gcn3d.1",
            (adjacency + at::eye(adjacency.size(0)))
                .repeat({window.kernel_size, window.kernel_size}),
            scales, in, hidden_channels, window)),
        collapse(*this, {"out_conv", "out_bn"}, hidden_channels, out,
                 {.kernel_size = window.kernel_size, .stride = window.kernel_size, .padding = 0}) {}

  AddInput operator()(const Value& x) const { return collapse((*graph)(x)); }

  int64_t hidden_channels;
  std::shared_ptr<MultiScaleGraphConvolution> graph;
  ConvolutionBatchNorm collapse;
};

}  // namespace

/// MS-G3D (Liu et al., CVPR 2020): three stages, each the sum of a factorized path (a spatial
/// convolution, then temporal ones) and two G3d modules with different window sizes.
class MsG3d : public BlockEncoder {
 public:
  static constexpr const char* summary = "MS-G3D: multi-scale spatial-temporal graph convolutions";

  static void describe(Options& options) {
    BlockEncoder::describe(options, 96);
    options.integer("scales", 13, "Number of hop distances within a frame").within(1, 64);
    options.integer("window_scales", 6, "Number of hop distances within a window of frames")
        .within(1, 64);
  }

  explicit MsG3d(const Setup& setup) : BlockEncoder(setup, InputNorm::kPerPerson) {
    Shape shape = setup.input();
    for (const int number : {1, 2, 3}) {
      const int64_t out = setup.integer("width") << (number - 1), stride = number == 1 ? 1 : 2;
      add_stage(setup, std::to_string(number), shape.channels, out, stride);
      shape.channels = out;
      shape.frames = (shape.frames + stride - 1) / stride;
    }
    setup.set_output(shape);
  }

 private:
  void add_stage(const Setup& setup, const std::string& number, int64_t in, int64_t out,
                 int64_t stride) {
    const Tensor adjacency = make_bone_adjacency(setup.layout());
    const int64_t hidden_channels = blocks_.empty() ? out : in;
    const auto graph = add_module<MultiScaleGraphConvolution>(
        *this, "sgcn" + number + ".0", adjacency, setup.integer("scales"), in, hidden_channels);
    const auto first_temporal =
        add_module<MultiScaleTemporal>(*this, "sgcn" + number + ".1", hidden_channels, out, stride);
    const auto second_temporal =
        add_module<MultiScaleTemporal>(*this, "sgcn" + number + ".2", out, out, 1,
                                       /*apply_relu=*/false);
    const auto add_g3d = [&](const char* name, int64_t frames) {
      return add_module<G3d>(*this, "gcn3d" + number + name, adjacency,
                             setup.integer("window_scales"), in, out,
                             TemporalWindow{frames, stride});
    };
    const auto short_window_g3d = add_g3d(".gcn3d.0", 3), long_window_g3d = add_g3d(".gcn3d.1", 5);
    blocks_.emplace_back([=](const Value& x) {
      const Value factorized = (*second_temporal)((*first_temporal)((*graph)(x)));
      const AddInput short_output = (*short_window_g3d)(x);
      return relu(factorized, add(short_output, (*long_window_g3d)(x)));
    });
    add_block<MultiScaleTemporal>("tcn" + number, out, out, 1);
  }
};

SKELBENCH_TORCH_PLUGIN(MsG3d, "ms_g3d")
