#pragma once

#include <functional>

#include "nn/backends/dispatch.hpp"
#include "nn/graph/value.hpp"

namespace skelbench::nn::ops {

/// A function of Values as one operator on a tensor [clips · persons, frames, joints, channels]. A
/// backend records it as a Graph and fuses its operators.
struct Subgraph {
  std::function<Value(const Value&)> function;
  /// The encoder's input [clips, persons, ...], in which SequenceGroups finds the absent (all-zero)
  /// persons to deduplicate. An undefined tensor disables deduplication.
  at::Tensor batch;
  bool training;

  at::Tensor run_reference(const at::Tensor& x) const { return function(Value(x)).tensor; }
};

}  // namespace skelbench::nn::ops
