#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace skelbench {

/// Returns whether the joint or pose `values` has a non-zero value. All zeros means missing.
inline bool is_present(std::span<const float> values) {
  return std::ranges::any_of(values, [](float value) { return value != 0; });
}

/// Adds a tiny offset to `joint` if it is all zeros, so that it does not count as missing.
inline void preserve_presence(std::span<float> joint) {
  if (!is_present(joint)) joint[0] = 1e-12F;
}

/// A view of [persons, frames, joints, channels]. A missing joint is all zeros.
struct Poses {
  float* data;
  int64_t persons, frames, joints, channels;

  int64_t size() const { return persons * frames * joints * channels; }
  std::span<float> get_joint(int64_t person, int64_t frame, int64_t index) const {
    return {data + ((person * frames + frame) * joints + index) * channels,
            static_cast<size_t>(channels)};
  }
  std::span<float> get_pose(int64_t person, int64_t frame) const {
    return {get_joint(person, frame, 0).data(), static_cast<size_t>(joints * channels)};
  }

  /// Calls visit(frame, joint) for each present joint. The joint remains present afterwards.
  template <class Visit>
  void for_each_joint(const Visit& visit) const {
    for (int64_t person = 0; person < persons; ++person) {
      for (int64_t frame = 0; frame < frames; ++frame) {
        for (int64_t index = 0; index < joints; ++index) {
          const std::span<float> values = get_joint(person, frame, index);
          if (!is_present(values)) continue;
          visit(frame, values);
          preserve_presence(values);
        }
      }
    }
  }
};

}  // namespace skelbench
