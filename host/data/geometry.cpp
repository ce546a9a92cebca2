#include "data/geometry.hpp"

#include <boost/qvm/mat.hpp>
#include <boost/qvm/mat_operations.hpp>
#include <boost/qvm/vec.hpp>
#include <boost/qvm/vec_mat_operations.hpp>
#include <boost/qvm/vec_operations.hpp>
#include <cmath>

namespace skelbench {
namespace {

namespace qvm = boost::qvm;
using Point = qvm::vec<float, 3>;
using Rotation = qvm::mat<float, 3, 3>;

Point to_point(std::span<const float> joint, int dimensions) {
  return {joint[0], joint[1], dimensions == 3 ? joint[2] : 0};
}

/// Replaces each present joint's coordinates by transform(frame, coordinates).
template <class Transform>
void transform_joints(Poses clip, int dimensions, const Transform& transform) {
  clip.for_each_joint([&](int64_t frame, std::span<float> joint) {
    const Point mapped = transform(frame, to_point(joint, dimensions));
    std::copy_n(mapped.a, dimensions, joint.begin());
  });
}

/// Returns the mean position of the first person's `landmark` joints in `frame`, or nullopt if one
/// of them is missing.
std::optional<Point> locate_landmark(Poses clip, int64_t frame, const Layout::Landmark& landmark,
                                     int dimensions) {
  Point sum{};
  for (const int32_t index : landmark) {
    if (!is_present(clip.get_joint(0, frame, index))) return std::nullopt;
    sum += to_point(clip.get_joint(0, frame, index), dimensions);
  }
  return sum / static_cast<float>(landmark.size());
}

std::optional<Point> get_segment_vector(Poses clip, int64_t frame,
                                        const std::array<Layout::Landmark, 2>& segment,
                                        int dimensions) {
  const auto from = locate_landmark(clip, frame, segment[0], dimensions),
             to = locate_landmark(clip, frame, segment[1], dimensions);
  return from && to && qvm::mag(*to - *from) > 1e-9F ? std::optional(*to - *from) : std::nullopt;
}

/// Returns the shortest rotation of `from` onto `axis`. If the two vectors are opposite, it rotates
/// about `fallback_axis`.
Rotation compute_rotation(const Point& from, const Point& axis, const Point& fallback_axis) {
  const Point normal = qvm::cross(qvm::normalized(from), axis);
  const float sine = qvm::mag(normal);
  return qvm::rot_mat<3>(sine > 1e-6F ? normal / sine : fallback_axis,
                         std::atan2(sine, qvm::dot(qvm::normalized(from), axis)));
}

}  // namespace

void center_clip(Poses clip, const DatasetSchema& schema, bool every_frame) {
  // A frame whose centre is missing uses the centre of the nearest earlier frame that has one, or
  // else of the first such frame.
  std::vector<Point> origins;
  for (int64_t frame = 0; frame < clip.frames && (every_frame || origins.empty()); ++frame) {
    const std::optional<Point> position =
        locate_landmark(clip, frame, schema.layout.center, schema.dimensions);
    if (position || !origins.empty())
      origins.resize(frame + 1, position ? *position : Point(origins.back()));
  }
  origins.resize(clip.frames, origins.empty() ? Point{} : Point(origins.back()));
  transform_joints(clip, schema.dimensions,
                   [&](int64_t frame, const Point& point) { return point - origins[frame]; });
}

void align_to_body(Poses clip, const DatasetSchema& schema) {
  const int dimensions = schema.dimensions;
  const Point x{1, 0, 0}, y{0, 1, 0}, z{0, 0, 1};
  for (int64_t frame = 0; frame < clip.frames; ++frame) {
    const auto spine = get_segment_vector(clip, frame, schema.layout.spine, dimensions);
    const auto shoulders =
        dimensions == 3 ? get_segment_vector(clip, frame, schema.layout.shoulders, dimensions) : x;
    if (!spine || !shoulders) continue;
    Rotation rotation =
        dimensions == 3 ? compute_rotation(*spine, z, x) : compute_rotation(*spine, y, z);
    if (dimensions == 3) rotation = compute_rotation(rotation * *shoulders, x, z) * rotation;
    transform_joints(clip, dimensions,
                     [&](int64_t, const Point& point) { return rotation * point; });
    return;
  }
}

void scale_by_spine(Poses clip, const DatasetSchema& schema) {
  float total_length = 0, frame_count = 0;
  for (int64_t frame = 0; frame < clip.frames; ++frame) {
    if (const auto spine =
            get_segment_vector(clip, frame, schema.layout.spine, schema.dimensions)) {
      total_length += qvm::mag(*spine);
      ++frame_count;
    }
  }
  if (frame_count > 0)
    transform_joints(clip, schema.dimensions, [&](int64_t, const Point& point) {
      return point * (frame_count / total_length);
    });
}

void scale_to_box(Poses clip, const DatasetSchema& schema) {
  for (int axis = 0; axis < schema.dimensions; ++axis) {
    float low = INFINITY, high = -INFINITY;
    clip.for_each_joint([&](int64_t, std::span<float> joint) {
      low = std::min(low, joint[axis]);
      high = std::max(high, joint[axis]);
    });
    clip.for_each_joint([&](int64_t, std::span<float> joint) {
      joint[axis] = high > low ? 2 * (joint[axis] - low) / (high - low) - 1 : 0;
    });
  }
}

}  // namespace skelbench
