#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct PairDifferences {
  ValueShape get_output_shape(ValueShape x) const {
    return {1, x.joints * x.joints, x.channels / 2};
  }

  at::Tensor run_reference(const at::Tensor& x) const {
    const int64_t width = x.size(3) / 2;
    return (x.narrow(3, 0, width).unsqueeze(3) - x.narrow(3, width, width).unsqueeze(2))
        .tanh()
        .flatten(2, 3);
  }
};

}  // namespace ops

/// Returns tanh(a[u] - b[v]) for each pair of joints (u, v), where a and b are the first and second
/// half of the channels of `x`. `x` has one frame. The result's joint dimension indexes the pairs.
inline Value compute_pair_differences(const Value& x) {
  return apply_operator(ops::PairDifferences{}, x);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kPairDifferencesCases{
    {"compute_pair_differences: three joints",
     {1, 3, 2},
     [](Context&, const Value& x) { return compute_pair_differences(x); }},
    {"compute_pair_differences: seven joints",
     {1, 7, 38},
     [](Context&, const Value& x) { return compute_pair_differences(x); }},
};

}  // namespace skelbench::nn::test
#endif
