// The execution order of a graph's nodes, and the lifetime of each buffer.
//
// A sequence is one person's frames in one clip. Only batch norm makes one sequence depend on
// another. The nodes between two batch norms therefore form a fusion group that runs sequence by
// sequence, and buffers that no other group reads stay in cache.
#pragma once

#include "nn/graph/node.hpp"

namespace skelbench::nn {

/// The forward or backward pass of one node, on one sequence.
struct Step {
  Node* node;
  bool is_backward;
  /// The thread-local buffers to allocate before this step, and to release after it.
  std::vector<int> allocations, releases;
};

struct FusionGroup {
  std::vector<Step> steps;
  /// The buffers that hold all sequences, to allocate before this group and to release after it.
  std::vector<int> allocations, releases;
};

struct Schedule {
  std::vector<FusionGroup> forward, backward;
};

/// Returns the schedule for `nodes`, which must be in topological order. The executor provides the
/// buffers for which `is_external` is set, so they are never allocated or released.
Schedule make_schedule(std::vector<Node>& nodes, const std::vector<bool>& is_external,
                       bool requires_backward);

}  // namespace skelbench::nn
