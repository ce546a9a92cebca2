#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct SwapFramesAndJoints {
  ValueShape get_output_shape(ValueShape x) const { return {x.joints, x.frames, x.channels}; }

  at::Tensor run_reference(const at::Tensor& x) const { return x.transpose(1, 2); }
};

}  // namespace ops

inline Value swap_frames_and_joints(const Value& x) {
  return apply_operator(ops::SwapFramesAndJoints{}, x);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kSwapFramesAndJointsCases{
    {"swap_frames_and_joints",
     {7, 3, 19},
     [](Context&, const Value& x) { return swap_frames_and_joints(x); }},
};

}  // namespace skelbench::nn::test
#endif
