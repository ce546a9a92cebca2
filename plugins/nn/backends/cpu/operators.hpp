// The operators that the CPU backend supports. Any other operator falls back to its
// run_reference().
#pragma once

#include <functional>
#include <variant>

#include "nn/backends/selection.hpp"
#include "nn/graph/value.hpp"

namespace skelbench::nn::ops {
struct Add;
struct AggregateChannelwise;
struct AverageFrames;
struct BatchNorm;
struct Convolution;
struct Dropout;
struct GraphConvolution;
struct Gru;
struct JointAttention;
struct Linear;
struct MaxPool;
struct PairDifferences;
struct ShiftGcn;
struct Subgraph;
struct SubsampleFrames;
struct SwapFramesAndJoints;
}  // namespace skelbench::nn::ops

namespace skelbench::nn::cpu {

// Operators on tensors, for dispatch().

template <class Operator>
constexpr Support kSupport = Support::kNone;

template <>
inline constexpr Support kSupport<ops::Gru> = Support::kFp32AndBf16;
at::Tensor run(const ops::Gru&, const at::Tensor& x, Precision);

template <>
inline constexpr Support kSupport<ops::Linear> = Support::kFp32Only;
at::Tensor run(const ops::Linear&, const at::Tensor& x, Precision);

template <>
inline constexpr Support kSupport<ops::ShiftGcn> = Support::kFp32AndBf16;
at::Tensor run(const ops::ShiftGcn&, const at::Tensor& x, Precision);

template <>
inline constexpr Support kSupport<ops::Subgraph> = Support::kAlwaysFp32;
at::Tensor run(const ops::Subgraph&, const at::Tensor& x, Precision);

// Operators on Values, for apply_operator(). Each adds nodes to the graph of `x`, and returns an
// output of the given shape.

Value record_operator(const ops::Add&, ValueShape, const Value& a, const Value& b);
Value record_operator(const ops::AggregateChannelwise&, ValueShape, const Value& x,
                      const Value& topology);
Value record_operator(const ops::AverageFrames&, ValueShape, const Value& x);
AddInput record_operator(const ops::BatchNorm&, ValueShape, const Value& x);
Value record_operator(const ops::Convolution&, ValueShape, const Value& x, const at::Tensor& weight,
                      const at::Tensor& bias);
Value record_operator(const ops::Dropout&, ValueShape, const Value& x);
Value record_operator(const ops::GraphConvolution&, ValueShape, const Value& x,
                      const Value& matrices, const at::Tensor& weight, const at::Tensor& bias);
Value record_operator(const ops::JointAttention&, ValueShape, const Value& x,
                      const at::Tensor& adjacency);
Value record_operator(const ops::MaxPool&, ValueShape, const Value& x);
Value record_operator(const ops::PairDifferences&, ValueShape, const Value& x);
Value record_operator(const ops::SubsampleFrames&, ValueShape, const Value& x);
Value record_operator(const ops::SwapFramesAndJoints&, ValueShape, const Value& x);

/// Adds a node that calls `reference`, for an operator with no record_operator() overload.
/// `reference` receives `inputs` as tensors; each Value holds one person's sequence in one clip.
Value record_reference(std::function<at::Tensor(at::TensorList)> reference, ValueShape,
                       const std::vector<std::variant<Value, at::Tensor>>& inputs);

}  // namespace skelbench::nn::cpu
