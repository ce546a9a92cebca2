#pragma once

#include <span>
#include <vector>

#include "nn/backends/cpu/kernels/workspace.hpp"

namespace skelbench::nn::cpu {

/// A fractional temporal shift per channel, expressed as a depthwise FIR filter so that it
/// vectorizes without gathers:
/// y[t, c] = Σ over taps of tap.weights[c] · x[stride·t + tap.distance, c].
struct ShiftFilter {
  struct Tap {
    int64_t distance;
    /// [2, padded channels]: the interpolation weights, and their derivatives by the shift
    /// position.
    AlignedFloats weights;
  };

  ShiftFilter() = default;
  /// Channel c is shifted by positions[c] + bias frames. `frames` is the clip's length.
  ShiftFilter(std::span<const float> positions, float bias, int64_t stride, int64_t frames);

  /// Returns the length of the smallest frame window that covers all taps and distance 0.
  int64_t get_span() const;

  /// Sorted by distance. Distances that no channel uses are omitted.
  std::vector<Tap> taps;
  int64_t stride = 1, channels = 0;
};

}  // namespace skelbench::nn::cpu
