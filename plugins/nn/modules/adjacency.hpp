// Adjacency matrices of the skeleton graph, stacked as [subsets, joints, joints].
#pragma once

#include <ATen/core/Tensor.h>
#include <skelbench/plugin.h>

namespace skelbench::nn {

/// Adjacency derived from the layout. It is not a registered buffer, because the authors'
/// checkpoints do not contain it.
class ConstantAdjacency {
 public:
  explicit ConstantAdjacency(at::Tensor matrices) : matrices_(std::move(matrices)) {}

  /// Returns the matrices on the device and in the dtype of `parameter`, and caches the conversion.
  const at::Tensor& convert_like(const at::Tensor& parameter) const {
    return matrices_ = matrices_.to(parameter.device(), parameter.scalar_type());
  }

 private:
  mutable at::Tensor matrices_;
};

/// Returns [joints, joints]: 1 where a bone connects the two joints, and 0 elsewhere.
at::Tensor make_bone_adjacency(const sb_layout& layout);

/// Returns the all-pairs shortest path lengths of `adjacency`, capped at `max_distance`.
at::Tensor compute_hop_distances(const at::Tensor& adjacency, int64_t max_distance);

/// Returns three column-normalized matrices: the identity, parent-to-child and child-to-parent.
at::Tensor make_directed_adjacency(const sb_layout& layout);

/// Returns MS-G3D's k-adjacency: for each k below `scales`, the node pairs at distance exactly k,
/// with self-loops, symmetrically normalized.
at::Tensor make_disentangled_adjacency(const at::Tensor& adjacency, int64_t scales);

}  // namespace skelbench::nn
