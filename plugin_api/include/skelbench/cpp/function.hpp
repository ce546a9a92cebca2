// Custom autograd functions for portable plugins: forward and backward over raw buffers.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "tensor.hpp"

namespace skelbench {

/// Contiguous floats in host memory.
struct Buffer {
  explicit Buffer(const DLTensor& view) : shape(view.shape, view.ndim) {
    size_t count = 1;
    for (const int64_t size : shape) count *= size;
    values = {static_cast<float*>(view.data), count};
  }

  std::span<const int64_t> shape;
  std::span<float> values;
};

using Buffers = std::vector<Buffer>;

/// Returns a tensor of `shape` computed by `function`, and records it for autograd. `Function` has:
///
///   void forward(const Buffers& inputs, Buffer output)
///   void backward(const Buffers& inputs, Buffer output, Buffer gradient, const Buffers& gradients)
///
/// Each writes its last argument, which is zero-initialized. `gradient` is the output's gradient,
/// and `gradients` are the inputs' gradients. `function` must stay valid for the component's
/// lifetime.
template <class Function, std::same_as<Tensor>... Inputs>
Tensor differentiable(Function& function, const std::vector<int64_t>& shape, Inputs... inputs) {
  constexpr int32_t kInputCount = sizeof...(Inputs);
  const sb_function abi_function{
      sizeof(sb_function), &function,
      [](void* self, sb_call* call, const DLTensor* input_views, const DLTensor* output) {
        return detail::catch_exceptions(call, [&] {
          static_cast<Function*>(self)->forward(Buffers(input_views, input_views + kInputCount),
                                                Buffer(*output));
        });
      },
      [](void* self, sb_call* call, const DLTensor* input_views, const DLTensor* output,
         const DLTensor* output_gradient, const DLTensor* input_gradients) {
        return detail::catch_exceptions(call, [&] {
          static_cast<Function*>(self)->backward(
              Buffers(input_views, input_views + kInputCount), Buffer(*output),
              Buffer(*output_gradient), Buffers(input_gradients, input_gradients + kInputCount));
        });
      }};
  const std::array<sb_tensor*, kInputCount> handles{inputs.handle()...};
  sb_tensor* result = nullptr;
  detail::call_host(&sb_host::apply, &abi_function, handles.data(), kInputCount,
                    static_cast<int32_t>(shape.size()), shape.data(), &result);
  return Tensor(result);
}

}  // namespace skelbench
