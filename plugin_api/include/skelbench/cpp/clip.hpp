// The arguments of an augmentation: one clip in host memory, and a random stream.
#pragma once

#include <algorithm>

#include "tensor.hpp"

namespace skelbench {

using Shape = sb_shape;

/// A view of [persons, frames, joints, channels]. Copying it does not copy the values.
class Clip {
 public:
  explicit Clip(Tensor tensor) : tensor_(tensor), values_(tensor.values()) {
    const int64_t* sizes = tensor.view().shape;
    shape_ = {sizes[0], sizes[1], sizes[2], sizes[3]};
  }

  const Shape& shape() const { return shape_; }
  Tensor tensor() const { return tensor_; }

  /// Returns a zero-filled clip of `frames` frames, with this clip's other dimensions.
  Clip blank(int64_t frames) const {
    return Clip(Tensor::zeros({shape_.persons, frames, shape_.joints, shape_.channels}));
  }

  Clip copy() const {
    Clip result = blank(shape_.frames);
    std::ranges::copy(values_, result.values_.begin());
    return result;
  }

  /// Returns a clip of `count` frames, whose frame i is frame source(i) of this clip.
  template <class Source>
  Clip select(int64_t count, const Source& source) const {
    Clip result = blank(count);
    for (int64_t frame = 0; frame < count; ++frame) {
      const int64_t source_frame = source(frame);
      for (int64_t person = 0; person < shape_.persons; ++person) {
        std::ranges::copy(pose(person, source_frame), result.pose(person, frame).begin());
      }
    }
    return result;
  }

  /// Returns the values [joints, channels] of `person` in `frame`.
  std::span<float> pose(int64_t person, int64_t frame) {
    const int64_t size = shape_.joints * shape_.channels;
    return values_.subspan((person * shape_.frames + frame) * size, size);
  }
  std::span<const float> pose(int64_t person, int64_t frame) const {
    return Clip(*this).pose(person, frame);
  }

  /// Calls visit(joint_index, channels) for each joint, skipping poses that are all zeros.
  template <class Visit>
  void for_each_joint(const Visit& visit) {
    for (int64_t person = 0; person < shape_.persons; ++person) {
      for (int64_t frame = 0; frame < shape_.frames; ++frame) {
        const std::span<float> pose_values = pose(person, frame);
        if (std::ranges::all_of(pose_values, [](float value) { return value == 0; })) continue;
        for (int64_t joint = 0; joint < shape_.joints; ++joint) {
          visit(joint, pose_values.subspan(joint * shape_.channels, shape_.channels));
        }
      }
    }
  }

 private:
  Tensor tensor_;
  std::span<float> values_;
  Shape shape_{};
};

/// The call's random stream. Using any other generator makes runs irreproducible.
class Random {
 public:
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * call_->host->uniform(call_);
  }
  double normal() { return call_->host->normal(call_); }
  /// Returns a uniformly distributed integer in [0, count).
  int64_t index(int64_t count) {
    return static_cast<int64_t>(uniform() * static_cast<double>(count));
  }

 private:
  sb_call* call_ = detail::current_call;
};

}  // namespace skelbench
