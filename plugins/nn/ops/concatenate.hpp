#pragma once

#include <ATen/ATen.h>

#include "nn/graph/graph.hpp"

namespace skelbench::nn {

/// Concatenates `parts` along the channels. Each part must be the whole output of another operator.
inline Value concatenate(const std::vector<Value>& parts) {
  if (parts[0].graph != nullptr) return parts[0].graph->concatenate(parts);
  std::vector<at::Tensor> tensors(parts.size());
  std::ranges::transform(parts, tensors.begin(), &Value::tensor);
  return Value(at::cat(tensors, 3));
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/add.hpp"
#include "nn/ops/max_pool.hpp"
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kConcatenateCases{
    {"concatenate: nested",
     {5, 3, 19},
     [](Context&, const Value& x) {
       const Value first = x.slice_channels(0, 17), second = x.slice_channels(17, 2);
       return add(
           concatenate({max_pool(second, 1), concatenate({add(first), max_pool(first, 1)})}));
     }},
};

}  // namespace skelbench::nn::test
#endif
