#include "nn/modules/adjacency.hpp"
#include "nn/modules/block_encoder.hpp"
#include "nn/modules/multi_scale_branches.hpp"

using namespace skelbench;
using namespace skelbench::nn;

namespace {

struct Block : torch::nn::Module {
  Block(const BlockShape& shape, const at::Tensor& initial_adjacency)
      : adjacency(add_parameter(*this, "gcn.A", initial_adjacency.clone())),
        spatial(add_module<Convolution>(*this, "gcn.conv", shape.in, 3 * shape.out)),
        spatial_norm(add_module<BatchNorm>(*this, "gcn.bn", shape.out)),
        branch_norm(add_module<BatchNorm>(*this, "tcn.transform.0", shape.out)),
        spatial_shortcut(make_shortcut(*this, {"gcn.down.0", "gcn.down.1"}, shape.in, shape.out)),
        branch_projection(*this, {"tcn.transform.2", "tcn.bn"}, shape.out, shape.out),
        branches(add_module<MultiScaleBranches>(
            *this, "tcn.branches",
            MultiScaleBranches::Options{shape.out, shape.out, shape.stride, /*kernel_size=*/3,
                                        /*dilation_count=*/4, /*has_output_norms=*/false})),
        residual(*this, {"residual.conv", "residual.bn"}, shape) {}

  Value operator()(const Value& x) const {
    const Value y = relu(batch_norm(convolve_partitions(x, *spatial, adjacency), {spatial_norm}),
                         spatial_shortcut(x));
    return relu(branch_projection(relu(batch_norm((*branches)(y).value, {branch_norm}))),
                residual(x));
  }

  at::Tensor adjacency;
  std::shared_ptr<Convolution> spatial;
  std::shared_ptr<BatchNorm> spatial_norm, branch_norm;
  ConvolutionBatchNorm spatial_shortcut, branch_projection;
  std::shared_ptr<MultiScaleBranches> branches;
  Residual residual;
};

}  // namespace

/// ST-GCN++ (Duan et al., PYSKL, ACM MM 2022): fully learned adjacency, and six temporal branches.
class StGcnPlusPlus : public BlockEncoder {
 public:
  static constexpr const char* summary = "ST-GCN++, the baseline of PYSKL";

  explicit StGcnPlusPlus(const Setup& setup) : BlockEncoder(setup, InputNorm::kShared) {
    add_standard_blocks<Block>(setup, "gcn.", 0, make_directed_adjacency(setup.layout()));
    setup.rename_tensors("backbone.", "");
    setup.rename_tensors("cls_head.fc_cls.", "fc.");
  }
};

SKELBENCH_TORCH_PLUGIN(StGcnPlusPlus, "stgcn_pp")
