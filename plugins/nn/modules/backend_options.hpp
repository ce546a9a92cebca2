// The options that every encoder has.
#pragma once

#include <skelbench/plugin.hpp>

#include "nn/backends/options.hpp"

namespace skelbench::nn {

inline void declare_backend_options(Options& options) {
  options.flag(
      "fused", true,
      "Use the fused CPU kernels, for operators that have them; false runs the slower reference");
  options.flag(
      "gpu_kernels", false,
      "Use the fused CUDA kernels, for operators that have them; a CPU emulates them, slowly");
}

inline BackendOptions read_backend_options(const Setup& setup) {
  return {setup.flag("fused"), setup.flag("gpu_kernels"), /*report_provenance=*/true};
}

}  // namespace skelbench::nn
