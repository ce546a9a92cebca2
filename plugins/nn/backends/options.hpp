#pragma once

namespace skelbench::nn {

/// The inputs of select_backend that an experiment sets.
struct BackendOptions {
  bool fused = true, gpu_kernels = false;
  /// Whether the selected backend is reported to the host. Only encoders set this flag.
  bool report_provenance = false;
};

}  // namespace skelbench::nn
