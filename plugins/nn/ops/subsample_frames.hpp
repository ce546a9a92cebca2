#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct SubsampleFrames {
  int64_t stride;

  ValueShape get_output_shape(ValueShape x) const {
    return {(x.frames + stride - 1) / stride, x.joints, x.channels};
  }

  at::Tensor run_reference(const at::Tensor& x) const { return x.slice(1, 0, x.size(1), stride); }
};

}  // namespace ops

inline Value subsample_frames(const Value& x, int64_t stride) {
  return apply_operator(ops::SubsampleFrames{stride}, x);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kSubsampleFramesCases{
    {"subsample_frames: stride 1",
     {3, 1, 5},
     [](Context&, const Value& x) { return subsample_frames(x, 1); }},
    {"subsample_frames: stride 2",
     {7, 3, 19},
     [](Context&, const Value& x) { return subsample_frames(x, 2); }},
};

}  // namespace skelbench::nn::test
#endif
