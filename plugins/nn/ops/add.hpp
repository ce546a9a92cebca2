#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct Add {
  bool apply_relu;
  std::array<std::shared_ptr<void>, 2> deferred_batch_norms;

  ValueShape get_output_shape(ValueShape a) const { return a; }

  at::Tensor run_reference(const at::Tensor& a, const at::Tensor& b) const {
    const at::Tensor sum = b.defined() ? a + b : a;
    return apply_relu ? sum.relu() : sum;
  }
};

}  // namespace ops

/// Returns a + b, where `b` may be empty.
inline Value add(const AddInput& a, const AddInput& b = {}) {
  return apply_operator(ops::Add{false, {a.deferred_batch_norm, b.deferred_batch_norm}}, a.value,
                        b.value);
}

/// Returns relu(a + b), where `b` may be empty.
inline Value relu(const AddInput& a, const AddInput& b = {}) {
  return apply_operator(ops::Add{true, {a.deferred_batch_norm, b.deferred_batch_norm}}, a.value,
                        b.value);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/convolution.hpp"
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kAddCases{
    {"add: one operand twice", {3, 5, 19}, [](Context&, const Value& x) { return add(x, x); }},
    {"add: disjoint slices",
     {3, 5, 38},
     [](Context&, const Value& x) {
       return add(x.slice_channels(19, 19), x.slice_channels(0, 19));
     }},
    {"relu: with a residual",
     {7, 3, 21},
     [](Context& context, const Value& x) {
       return relu(convolve(x, context.get_parameter("weight", {21, 21, 1}),
                            context.get_parameter("bias", {21})),
                   x);
     }},
};

}  // namespace skelbench::nn::test
#endif
