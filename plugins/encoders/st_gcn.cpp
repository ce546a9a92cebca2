#include "nn/modules/adjacency.hpp"
#include "nn/modules/block_encoder.hpp"
#include "nn/ops/dropout.hpp"

using namespace skelbench;
using namespace skelbench::nn;

namespace {

/// Returns ST-GCN's spatial partition [3, source, target]: self-loops, centripetal edges (the
/// target is no farther from the root than the source), and centrifugal edges.
///
/// With `match_authors`, follows the authors' code, which counts only the first hop from the root,
/// and treats all farther joints as equidistant. That code normalizes the whole graph by columns,
/// whereas eq. 1 of ST-Graph CRL normalizes each subset symmetrically.
at::Tensor make_partitioned_adjacency(const sb_layout& layout, bool match_authors) {
  const at::Tensor edges = make_bone_adjacency(layout), identity = at::eye(layout.joints);
  int32_t root = 0;
  while (layout.parents[root] != root) root = layout.parents[root];
  const at::Tensor depth = compute_hop_distances(edges, match_authors ? 2 : layout.joints)[root];
  const at::Tensor inward = depth.unsqueeze(1) >= depth;
  const at::Tensor subsets = at::stack({identity, edges * inward, edges * ~inward});
  if (match_authors) return subsets / (edges + identity).sum(0);
  const at::Tensor inverse_sqrt_degree = (subsets.sum(1) + 0.001).rsqrt();
  return subsets * inverse_sqrt_degree.unsqueeze(1) * inverse_sqrt_degree.unsqueeze(2);
}

struct Block : torch::nn::Module {
  Block(const BlockShape& shape, at::Tensor adjacency, at::Tensor edge_importance, double dropout)
      : adjacency(std::move(adjacency)),
        edge_importance(std::move(edge_importance)),
        dropout(dropout),
        spatial(add_module<Convolution>(*this, "gcn.conv", shape.in, 3 * shape.out)),
        norm(add_module<BatchNorm>(*this, "tcn.0", shape.out)),
        temporal(*this, {"tcn.2", "tcn.3"}, shape.out, shape.out, {9, shape.stride}),
        residual(*this, {"residual.0", "residual.1"}, shape) {}

  Value operator()(const Value& x) const {
    AddInput y = temporal(
        relu(batch_norm(convolve_partitions(x, *spatial, adjacency * edge_importance), {norm})));
    if (dropout > 0 && is_training()) y = nn::dropout(add(y), dropout);
    return relu(y, residual(x));
  }

  at::Tensor adjacency, edge_importance;
  double dropout;
  std::shared_ptr<Convolution> spatial;
  std::shared_ptr<BatchNorm> norm;
  ConvolutionBatchNorm temporal;
  Residual residual;
};

}  // namespace

/// ST-GCN (Yan et al., AAAI 2018): a graph convolution and a nine-tap temporal one in each block.
class StGcn : public BlockEncoder {
 public:
  static constexpr const char* summary = "ST-GCN, the first graph convolutional encoder";

  static void describe(Options& options) {
    BlockEncoder::describe(options);
    options.integer("features", 0, "Channels of the last block; 0 is four times the width")
        .within(0, 4096);
    options.choice("partition", {"authors", "paper"},
                   "The graph of the authors' code, or eq. 1 of ST-Graph CRL");
    options
        .real("dropout", 0.5, "Dropout probability after every temporal convolution but the first")
        .at_least(0)
        .below(1);
  }

  explicit StGcn(const Setup& setup) : BlockEncoder(setup, InputNorm::kShared) {
    const Tensor adjacency = register_buffer(
        "A", make_partitioned_adjacency(setup.layout(), setup.text("partition") == "authors"));
    Shape shape = setup.input();
    std::vector<BlockShape> shapes = make_block_shapes(shape, setup.integer("width"));
    if (setup.integer("features") > 0)
      shape.channels = shapes.back().out = setup.integer("features");
    for (const BlockShape& block : shapes) {
      const std::string number = std::to_string(blocks_.size());
      add_block<Block>("st_gcn_networks." + number, block, adjacency,
                       add_parameter(*this, "edge_importance." + number, at::ones_like(adjacency)),
                       block.residual ? setup.real("dropout") : 0);
    }
    has_dropout_ = setup.real("dropout") > 0;
    for_each_module<Convolution>(*this, [](Convolution& layer) { layer.init_normal(0.02); });
    for_each_module<BatchNorm>(*this,
                               [](BatchNorm& layer) { layer.weight.detach().normal_(1, 0.02); });
    setup.set_output(shape);
    setup.rename_tensors("fcn.", "fc.");
  }
};

SKELBENCH_TORCH_PLUGIN(StGcn, "st_gcn")
