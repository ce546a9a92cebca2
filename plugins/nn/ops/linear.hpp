#pragma once

#include <ATen/ATen.h>

#include "nn/backends/dispatch.hpp"

namespace skelbench::nn::ops {

/// An affine map from [..., in] to [..., out].
struct Linear {
  at::Tensor weight;  // [out, in]
  at::Tensor bias;    // [out]
  bool training;

  at::Tensor run_reference(const at::Tensor& x) const { return at::linear(x, weight, bias); }
};

}  // namespace skelbench::nn::ops

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline Case make_linear_case(ValueShape shape, int64_t out) {
  return {"Linear: out " + std::to_string(out), shape, [=](Context& context, const at::Tensor& x) {
            return dispatch(
                ops::Linear{context.get_parameter("weight", {out, x.size(3)}),
                            context.get_parameter("bias", {out}), context.is_training()},
                x, context.options);
          }};
}

inline const CaseTable kLinearCases{make_linear_case({1, 1, 1}, 1),
                                    make_linear_case({13, 1, 37}, 71),
                                    make_linear_case({3, 7, 131}, 5)};

}  // namespace skelbench::nn::test
#endif
