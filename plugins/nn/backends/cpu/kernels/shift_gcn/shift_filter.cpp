#include "nn/backends/cpu/kernels/shift_gcn/shift_filter.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace skelbench::nn::cpu {

ShiftFilter::ShiftFilter(std::span<const float> positions, float bias, int64_t stride,
                         int64_t frames)
    : stride(stride), channels(pad_channels(std::ssize(positions))) {
  std::map<int64_t, AlignedFloats> weights_by_distance;
  for (size_t channel = 0; channel < positions.size(); ++channel) {
    const float position = positions[channel] + bias;
    // Clamping does not change the result: beyond the clip, every frame is zero. A NaN position
    // propagates through the weights.
    const float integer_part = std::isfinite(position) ? std::floor(position) : 0;
    const auto limit = static_cast<float>(frames + 1);
    const auto distance = static_cast<int64_t>(std::clamp(integer_part, -limit, limit));
    for (const int neighbour : {0, 1}) {
      AlignedFloats& weights =
          weights_by_distance.try_emplace(distance + neighbour, 2 * channels).first->second;
      weights[channel] = neighbour == 1 ? position - integer_part : 1 - (position - integer_part);
      weights[channels + channel] = neighbour == 1 ? 1 : -1;
    }
  }
  for (auto& [distance, weights] : weights_by_distance)
    taps.push_back({distance, std::move(weights)});
}

int64_t ShiftFilter::get_span() const {
  return std::max<int64_t>(taps.back().distance, 0) - std::min<int64_t>(taps.front().distance, 0) +
         1;
}

}  // namespace skelbench::nn::cpu
