#pragma once

#include <ATen/core/Tensor.h>

#include "nn/backends/options.hpp"

// The backends are not installed, so a plugin that is built outside this tree always calls
// run_reference().
#ifdef SKELBENCH_NN_BACKENDS
#include "nn/backends/cpu/operators.hpp"
#include "nn/backends/cuda/operators.hpp"
#endif

namespace skelbench::nn {

/// Runs an operator on a whole tensor: on the backend that select_backend returns, or else as
/// `op.run_reference(x)`. The operator holds its parameters, and `op.training`.
template <class Operator>
at::Tensor dispatch(const Operator& op, const at::Tensor& x,
                    [[maybe_unused]] const BackendOptions& options) {
#ifdef SKELBENCH_NN_BACKENDS
  const auto [backend, precision] =
      select_backend(cpu::kSupport<Operator>, cuda::kSupport<Operator>, x, options, op.training);
  if constexpr (cpu::kSupport<Operator> != Support::kNone) {
    if (backend == Backend::kCpu) return cpu::run(op, x, precision);
  }
  if constexpr (cuda::kSupport<Operator> != Support::kNone) {
    if (backend == Backend::kCuda) return cuda::run(op, x, precision);
  }
#endif
  return op.run_reference(x);
}

}  // namespace skelbench::nn
