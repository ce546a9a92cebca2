#pragma once

#include <ATen/ATen.h>

#include "nn/backends/cpu/operators.hpp"

namespace skelbench::nn {

inline at::Tensor get_tensor(const at::Tensor& parameter) { return parameter; }
inline at::Tensor get_tensor(const Value& value) { return value.tensor; }

/// Applies an operator to Values, and to parameters given as tensors. An operator has
///
///   ValueShape get_output_shape(ValueShape x) const
///   at::Tensor run_reference(const at::Tensor& x, const at::Tensor& other_inputs...) const
///
/// In a graph, if the backend has no kernel for the operator, run_reference is called on one
/// sequence (one person in one clip) at a time, and again in the backward pass. It must therefore
/// be deterministic and treat the sequences independently.
template <class Result = Value, class Operator, class... Inputs>
Result apply_operator(const Operator& op, const Value& x, const Inputs&... inputs) {
  if (x.graph == nullptr) return Value(op.run_reference(x.tensor, get_tensor(inputs)...));
  const ValueShape shape = op.get_output_shape(x);
  if constexpr (requires { cpu::record_operator(op, shape, x, inputs...); }) {
    return cpu::record_operator(op, shape, x, inputs...);
  } else {
    const auto run_reference = [op](at::TensorList tensors) {
      return [&]<size_t... Index>(std::index_sequence<Index...>) {
        return op.run_reference(tensors[0], tensors[1 + Index]...);
      }(std::index_sequence_for<Inputs...>());
    };
    return cpu::record_reference(run_reference, shape, {x, inputs...});
  }
}

}  // namespace skelbench::nn
