#pragma once

#include <cstdint>

namespace skelbench::nn {

/// Output frame t reads the input frames t · stride + tap · dilation - padding.
struct TemporalWindow {
  int64_t kernel_size = 1, stride = 1, dilation = 1, padding = kernel_size / 2 * dilation;

  int64_t count_output_frames(int64_t frames) const {
    return (frames + 2 * padding - dilation * (kernel_size - 1) - 1) / stride + 1;
  }
};

}  // namespace skelbench::nn
