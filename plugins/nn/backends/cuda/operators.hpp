// The operators that the CUDA backend supports. It emulates its kernels for tensors on a CPU.
#pragma once

#include "nn/backends/selection.hpp"

namespace skelbench::nn::ops {
struct ShiftGcn;
}  // namespace skelbench::nn::ops

namespace skelbench::nn::cuda {

template <class Operator>
constexpr Support kSupport = Support::kNone;

template <>
inline constexpr Support kSupport<ops::ShiftGcn> = Support::kFp32AndBf16;
at::Tensor run(const ops::ShiftGcn&, const at::Tensor& x, Precision);

}  // namespace skelbench::nn::cuda
