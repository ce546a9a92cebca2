#pragma once

#include "nn/backends/apply.hpp"
#include "nn/ops/temporal_window.hpp"

namespace skelbench::nn {

namespace ops {

struct MaxPool {
  int64_t stride;

  ValueShape get_output_shape(ValueShape x) const {
    return {TemporalWindow{3, stride}.count_output_frames(x.frames), x.joints, x.channels};
  }

  at::Tensor run_reference(const at::Tensor& x) const {
    return at::max_pool2d(x.permute({0, 3, 1, 2}), {3, 1}, {stride, 1}, {1, 0})
        .permute({0, 2, 3, 1});
  }
};

}  // namespace ops

/// Returns the maximum of `x` over windows of three frames, `stride` frames apart.
inline Value max_pool(const Value& x, int64_t stride) {
  return apply_operator(ops::MaxPool{stride}, x);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kMaxPoolCases{
    {"max_pool: one frame", {1, 3, 5}, [](Context&, const Value& x) { return max_pool(x, 1); }},
    {"max_pool: stride 1", {7, 3, 19}, [](Context&, const Value& x) { return max_pool(x, 1); }},
    {"max_pool: stride 2", {9, 5, 7}, [](Context&, const Value& x) { return max_pool(x, 2); }},
};

}  // namespace skelbench::nn::test
#endif
