#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace skelbench::nn {

/// The shape of one sequence's activation. A sequence is one person's frames in one clip.
struct ValueShape {
  int64_t frames = 0, joints = 0, channels = 0;
};

/// The columns of one of a Graph's buffers, from `first_column` on.
struct BufferSlice {
  int buffer = -1;
  int64_t first_column = 0;
};

/// A backend's implementation of a node. These are the properties that scheduling needs.
class NodeKernel {
 public:
  virtual ~NodeKernel() = default;

  /// Returns whether recomputing the output in the backward pass costs less than storing it.
  virtual bool is_cheap_to_recompute() const { return false; }
  /// Returns whether the output can be read only after the kernel has run on every sequence.
  virtual bool needs_all_sequences() const { return false; }
};

/// An input or the output of a node, with its buffer aliases resolved.
struct Edge : ValueShape {
  BufferSlice data, gradient;
  /// Whether the node's backward kernel must add to `gradient` rather than overwrite it.
  bool accumulate = false;
};

struct Node {
  std::unique_ptr<NodeKernel> kernel;
  std::vector<Edge> inputs;
  Edge output;
};

}  // namespace skelbench::nn
