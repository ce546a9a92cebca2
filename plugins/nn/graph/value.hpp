#pragma once

#include <ATen/core/Tensor.h>

#include "nn/graph/node.hpp"

namespace skelbench::nn {

class Graph;

/// An activation [sequences, frames, joints, channels], where a sequence is one person's frames in
/// one clip. An eager Value holds a tensor, and operators call their run_reference() on it. A
/// symbolic Value belongs to a Graph, which records the operators.
struct Value : ValueShape {
  Value() = default;
  explicit Value(const at::Tensor& tensor)
      : ValueShape{tensor.size(1), tensor.size(2), tensor.size(3)}, tensor(tensor) {}

  /// Returns a view of channels [first, first + count). Two operators must read either the same
  /// channels of a Value or disjoint ones.
  Value slice_channels(int64_t first, int64_t count) const;

  at::Tensor tensor;
  // These members are set only in a symbolic Value.
  Graph* graph = nullptr;
  BufferSlice data, gradient;
};

/// An operand of exactly one add() or relu(), which also applies a deferred batch norm.
struct AddInput {
  AddInput() = default;
  AddInput(Value value) : value(std::move(value)) {}

  Value value;
  /// The backend's state for the batch norm that is still to be applied to `value`, or null.
  std::shared_ptr<void> deferred_batch_norm;
};

}  // namespace skelbench::nn
