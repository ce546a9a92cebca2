#pragma once

#include "nn/backends/apply.hpp"

namespace skelbench::nn {

namespace ops {

struct AggregateChannelwise {
  int64_t group_count;

  ValueShape get_output_shape(ValueShape x) const {
    return {x.frames, x.joints, x.channels / group_count};
  }

  at::Tensor run_reference(const at::Tensor& x, const at::Tensor& topology) const {
    const int64_t joints = x.size(2), channels = x.size(3) / group_count;
    return at::einsum("buvkc,btvkc->btuc",
                      {topology.reshape({-1, joints, joints, group_count, channels}),
                       x.unflatten(3, {group_count, channels})});
  }
};

}  // namespace ops

/// Applies CTR-GCN's graph aggregation to `x`, with a matrix for each channel. `topology` has the
/// layout of compute_pair_differences; the sum is over the source joints v and over the
/// `group_count` groups of channels. Neither input may be a slice of a wider Value.
inline Value aggregate_channelwise(const Value& x, const Value& topology, int64_t group_count) {
  return apply_operator(ops::AggregateChannelwise{group_count}, x, topology);
}

}  // namespace skelbench::nn

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/average_frames.hpp"
#include "nn/ops/convolution.hpp"
#include "nn/ops/pair_differences.hpp"
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline Case make_aggregation_case(ValueShape shape, int64_t group_count) {
  return {"aggregate_channelwise: groups " + std::to_string(group_count), shape,
          [=](Context& context, const Value& x) {
            const at::Tensor weight =
                context.get_parameter("weight", {2 * x.channels, x.channels, 1});
            const Value pose = convolve(average_frames(x), weight / 8, {});
            return aggregate_channelwise(x, compute_pair_differences(pose), group_count);
          }};
}

inline const CaseTable kAggregateChannelwiseCases{make_aggregation_case({1, 2, 3}, 1),
                                                  make_aggregation_case({11, 7, 57}, 3)};

}  // namespace skelbench::nn::test
#endif
