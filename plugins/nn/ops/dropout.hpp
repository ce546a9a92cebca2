#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct Dropout {
  double probability;

  ValueShape get_output_shape(ValueShape x) const { return x; }

  at::Tensor run_reference(const at::Tensor& x) const {
    return at::dropout(x, probability, /*train=*/true);
  }
};

}  // namespace ops

/// Applies dropout regardless of the mode, so call it only in training. The enclosing Subgraph must
/// disable deduplication, by leaving its `batch` undefined.
inline Value dropout(const Value& x, double probability) {
  return apply_operator(ops::Dropout{probability}, x);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kDropoutCases{
    // The backends draw different masks, so a separate test covers a probability above 0.
    {"dropout: probability 0", {5, 3, 19}, [](Context&, const Value& x) { return dropout(x, 0); }},
};

}  // namespace skelbench::nn::test
#endif
