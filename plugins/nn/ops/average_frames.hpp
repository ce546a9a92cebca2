#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct AverageFrames {
  ValueShape get_output_shape(ValueShape x) const { return {1, x.joints, x.channels}; }

  at::Tensor run_reference(const at::Tensor& x) const { return x.mean(1, /*keepdim=*/true); }
};

}  // namespace ops

inline Value average_frames(const Value& x) { return apply_operator(ops::AverageFrames{}, x); }

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kAverageFramesCases{
    {"average_frames: one frame",
     {1, 1, 3},
     [](Context&, const Value& x) { return average_frames(x); }},
    {"average_frames: seven frames",
     {7, 3, 19},
     [](Context&, const Value& x) { return average_frames(x); }},
};

}  // namespace skelbench::nn::test
#endif
