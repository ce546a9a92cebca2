#include "nn/modules/adjacency.hpp"
#include "nn/modules/block_encoder.hpp"
#include "nn/modules/multi_scale_branches.hpp"
#include "nn/ops/aggregate_channelwise.hpp"
#include "nn/ops/average_frames.hpp"
#include "nn/ops/concatenate.hpp"
#include "nn/ops/pair_differences.hpp"

using namespace skelbench;
using namespace skelbench::nn;

namespace {

struct Block : torch::nn::Module {
  Block(const BlockShape& shape, const at::Tensor& initial_adjacency)
      : reduced_channels(std::max<int64_t>(8, shape.in / 8)),
        adjacency(add_parameter(*this, "gcn1.PA", initial_adjacency.clone())),
        alpha(add_parameter(*this, "gcn1.alpha", at::zeros({1}))),
        embeddings(add_pointwise_convolutions(*this, {"gcn1.convs.#.conv1", "gcn1.convs.#.conv2"},
                                              3, shape.in, reduced_channels)),
        values(add_pointwise_convolutions(*this, {"gcn1.convs.#.conv3"}, 3, shape.in, shape.out)),
        expansions(add_pointwise_convolutions(*this, {"gcn1.convs.#.conv4"}, 3, reduced_channels,
                                              shape.out)),
        norm(add_module<BatchNorm>(*this, "gcn1.bn", shape.out)),
        spatial_shortcut(make_shortcut(*this, {"gcn1.down.0", "gcn1.down.1"}, shape.in, shape.out)),
        temporal(add_module<MultiScaleBranches>(
            *this, "tcn1.branches",
            MultiScaleBranches::Options{shape.out, shape.out, shape.stride, /*kernel_size=*/5,
                                        /*dilation_count=*/2})),
        residual(*this, {"residual.conv", "residual.bn"}, shape) {
    for_each_module<Convolution>(*this, &Convolution::init_fan_out);
    for_each_module<BatchNorm>(*temporal,
                               [](BatchNorm& layer) { layer.weight.detach().normal_(1, 0.02); });
    norm->weight.detach().fill_(1e-6);
  }

  /// Returns alpha · expansion(tanh(a[u] - b[v])) + adjacency[u, v] for each of the three adjacency
  /// matrices, where a and b are embeddings of the mean pose, and u and v are joints. The adjacency
  /// is folded into the convolution's bias, and alpha into its weight and bias.
  Value compute_topology(const Value& x) const {
    const Value differences = compute_pair_differences(convolve_all(embeddings, average_frames(x)));
    std::vector<Value> parts;
    parts.reserve(3);
    for (int64_t k = 0; k < 3; ++k) {
      parts.push_back(convolve(differences.slice_channels(k * reduced_channels, reduced_channels),
                               alpha * expansions[k]->weight,
                               alpha * expansions[k]->bias + adjacency[k].reshape({-1, 1})));
    }
    return concatenate(parts);
  }

  Value operator()(const Value& x) const {
    const Value topology = compute_topology(x),
                y = aggregate_channelwise(convolve_all(values, x), topology, 3);
    return relu((*temporal)(relu(batch_norm(y, {norm}), spatial_shortcut(x))), residual(x));
  }

  int64_t reduced_channels;
  at::Tensor adjacency, alpha;
  Convolutions embeddings, values, expansions;
  std::shared_ptr<BatchNorm> norm;
  ConvolutionBatchNorm spatial_shortcut;
  std::shared_ptr<MultiScaleBranches> temporal;
  Residual residual;
};

}  // namespace

/// CTR-GCN (Chen et al., ICCV 2021): a learned graph, refined for each channel from the mean pose.
class CtrGcn : public BlockEncoder {
 public:
  static constexpr const char* summary = "CTR-GCN, with a graph for each channel";

  explicit CtrGcn(const Setup& setup) : BlockEncoder(setup, InputNorm::kPerPerson) {
    add_standard_blocks<Block>(setup, "l", 1, make_directed_adjacency(setup.layout()));
  }
};

SKELBENCH_TORCH_PLUGIN(CtrGcn, "ctr_gcn")
