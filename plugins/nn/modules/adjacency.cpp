#include "nn/modules/adjacency.hpp"

#include <ATen/ATen.h>

namespace skelbench::nn {
namespace {

at::Tensor make_parent_child_adjacency(const sb_layout& layout) {
  at::Tensor adjacency = at::zeros({layout.joints, layout.joints});
  for (int32_t joint = 0; joint < layout.joints; ++joint) {
    if (layout.parents[joint] != joint) adjacency[layout.parents[joint]][joint] = 1;
  }
  return adjacency;
}

}  // namespace

at::Tensor make_bone_adjacency(const sb_layout& layout) {
  const at::Tensor adjacency = make_parent_child_adjacency(layout);
  return adjacency + adjacency.t();
}

at::Tensor compute_hop_distances(const at::Tensor& adjacency, int64_t max_distance) {
  at::Tensor reached = at::eye(adjacency.size(0)), distances = at::zeros_like(adjacency);
  for (int64_t hop = 0; hop < max_distance; ++hop) {
    distances += 1 - reached;
    const at::Tensor next_reached = (reached + reached.mm(adjacency)).clamp_max(1);
    if (next_reached.equal(reached)) return distances.masked_fill(reached == 0, max_distance);
    reached = next_reached;
  }
  return distances;
}

at::Tensor make_directed_adjacency(const sb_layout& layout) {
  const at::Tensor adjacency = make_parent_child_adjacency(layout);
  const at::Tensor matrices = at::stack({at::eye(layout.joints), adjacency, adjacency.t()});
  return matrices / matrices.sum(1, /*keepdim=*/true).clamp_min(1);
}

at::Tensor make_disentangled_adjacency(const at::Tensor& adjacency, int64_t scales) {
  const at::Tensor distance = compute_hop_distances(adjacency, scales);
  const at::Tensor matrices =
      ((distance == at::arange(scales).view({-1, 1, 1})) | (distance == 0)).to(at::kFloat);
  const at::Tensor inverse_sqrt_degree = matrices.sum(2).rsqrt();
  return matrices * inverse_sqrt_degree.unsqueeze(1) * inverse_sqrt_degree.unsqueeze(2);
}

}  // namespace skelbench::nn
