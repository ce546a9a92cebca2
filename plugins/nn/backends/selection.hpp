#pragma once

#include <ATen/core/Tensor.h>

#include "nn/backends/options.hpp"
#include "nn/backends/precision.hpp"

namespace skelbench::nn {

enum class Backend { kReference, kCpu, kCuda };

/// How a backend supports an operator.
enum class Support {
  kNone,
  /// The backend computes in fp32; under autocast, the reference implementation runs instead.
  kFp32Only,
  /// The backend computes in fp32, even under autocast.
  kAlwaysFp32,
  kFp32AndBf16,
};

struct BackendSelection {
  Backend backend = Backend::kReference;
  Precision precision = Precision::kFp32;
};

/// Returns the backend and precision for an operator whose input is `x`. Selects kReference if `x`
/// is float64, or in evaluation with gradients enabled, because the other backends implement batch
/// norm's backward pass only for training mode.
BackendSelection select_backend(Support cpu_support, Support cuda_support, const at::Tensor& x,
                                const BackendOptions& options, bool training);

/// Emits the profiler event `name`, which the host's detect_backend_and_precision records as
/// provenance.
void report_provenance(const char* name);

}  // namespace skelbench::nn
