#include <cmath>

#include "nn/modules/adjacency.hpp"
#include "nn/modules/block_encoder.hpp"
#include "nn/ops/joint_attention.hpp"

using namespace skelbench;
using namespace skelbench::nn;

namespace {

struct Block : torch::nn::Module {
  Block(const BlockShape& shape, const at::Tensor& adjacency)
      : static_adjacency(adjacency),
        learned_adjacency(add_parameter(*this, "gcn1.PA", at::full_like(adjacency, 1e-6))),
        embeddings(add_pointwise_convolutions(*this, {"gcn1.conv_a.#", "gcn1.conv_b.#"}, 3,
                                              shape.in, std::max<int64_t>(1, shape.out / 4))),
        projections(add_pointwise_convolutions(*this, {"gcn1.conv_d.#"}, 3, shape.in, shape.out)),
        norm(add_module<BatchNorm>(*this, "gcn1.bn", shape.out)),
        spatial_shortcut(make_shortcut(*this, {"gcn1.down.0", "gcn1.down.1"}, shape.in, shape.out)),
        temporal(*this, {"tcn1.conv", "tcn1.bn"}, shape.out, shape.out, {9, shape.stride}),
        residual(*this, {"residual.conv", "residual.bn"}, shape) {
    for_each_module<Convolution>(*this, &Convolution::init_fan_out);
    for (const auto& projection : projections)
      projection->init_normal(std::sqrt(2.0 / (3.0 * shape.in * shape.out)));
    norm->weight.detach().fill_(1e-6);
  }

  Value operator()(const Value& x) const {
    const Value matrices = compute_joint_attention(
        convolve_all(embeddings, x),
        (static_adjacency.convert_like(learned_adjacency) + learned_adjacency).permute({2, 0, 1}));
    const Value y = convolve_graph(
        x, matrices, concatenate_parameters(projections, &Convolution::weight, 1).squeeze(2),
        concatenate_parameters(projections, &Convolution::bias).view({3, -1}).sum(0));
    return relu(temporal(relu(batch_norm(y, {norm}), spatial_shortcut(x))), residual(x));
  }

  ConstantAdjacency static_adjacency;
  at::Tensor learned_adjacency;
  Convolutions embeddings, projections;
  std::shared_ptr<BatchNorm> norm;
  ConvolutionBatchNorm spatial_shortcut, temporal;
  Residual residual;
};

}  // namespace

/// One stream of 2s-AGCN (Shi et al., CVPR 2019). Each adjacency matrix is the sum of the
/// skeleton's, a learned one, and the self-attention between joints in the input clip.
class Agcn : public BlockEncoder {
 public:
  static constexpr const char* summary = "2s-AGCN, whose graphs are learned and adapt to the clip";

  explicit Agcn(const Setup& setup) : BlockEncoder(setup, InputNorm::kPerPerson) {
    add_standard_blocks<Block>(setup, "l", 1, make_directed_adjacency(setup.layout()));
  }
};

SKELBENCH_TORCH_PLUGIN(Agcn, "agcn")
