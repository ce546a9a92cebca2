#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct JointAttention {
  int64_t head_count;

  ValueShape get_output_shape(ValueShape x) const { return {x.joints, head_count, x.joints}; }

  at::Tensor run_reference(const at::Tensor& x, const at::Tensor& adjacency) const {
    const at::Tensor heads = x.unflatten(3, {2, head_count, -1});
    const at::Tensor scores =
        at::einsum("btvkc,btwkc->bwkv", {heads.select(3, 0), heads.select(3, 1)});
    return (scores / (heads.size(5) * x.size(1))).softmax(3) + adjacency;
  }
};

}  // namespace ops

/// Returns 2s-AGCN's adjacency matrices for convolve_graph: `adjacency`, [joints, heads, joints],
/// plus each joint's attention to the others. The channels of `x` are every head's keys, then every
/// head's queries.
inline Value compute_joint_attention(const Value& x, const at::Tensor& adjacency) {
  return apply_operator(ops::JointAttention{adjacency.size(1)}, x, adjacency);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline const CaseTable kJointAttentionCases{
    {"compute_joint_attention: three heads",
     {5, 7, 30},
     [](Context& context, const Value& x) {
       return compute_joint_attention(x, context.get_parameter("adjacency", {7, 3, 7}));
     }},
    {"compute_joint_attention: one channel",
     {3, 19, 2},
     [](Context& context, const Value& x) {
       return compute_joint_attention(x, context.get_parameter("adjacency", {19, 1, 19}));
     }},
};

}  // namespace skelbench::nn::test
#endif
