// Selects the persons of an NTU clip. A body is a skeleton that the Kinect tracked: a person or a
// false detection. A track is the pose sequence of one tracking id.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace skelbench {

inline constexpr int kKinectJointCount = 25;
inline constexpr int64_t kKinectPoseSize = int64_t{3} * kKinectJointCount;

enum class BodyOrder {
  /// Ranks by the sum of the standard deviations of x, y and z over all joints and frames, as
  /// 2s-AGCN, Shift-GCN and PYSKL do. Tracks that never share a frame are joined first.
  kSpread,
  /// Ranks by the sum of each joint's squared distances from its mean position. Tracks are not
  /// joined.
  kMotion
};

/// The poses of one tracking id.
struct BodyTrack {
  struct Sample {
    int frame;
    std::array<float, kKinectPoseSize> pose;
  };

  /// The poses, sorted by frame index.
  std::vector<Sample> samples;
};

/// Returns `tracks` sorted by descending `order` score, so that the main actor is first. Throws
/// ParseError if there are too many tracks to join.
std::vector<BodyTrack> rank_bodies(std::vector<BodyTrack> tracks, BodyOrder order);

}  // namespace skelbench
