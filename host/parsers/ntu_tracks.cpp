#include "parsers/ntu_tracks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "parsers/lines.hpp"

namespace skelbench {
namespace {

using Sample = BodyTrack::Sample;

/// Bounds the time of merge_disjoint_tracks(), which compares every pair of tracks.
constexpr size_t kMaxTracks = 1024;
/// The maximum distance, in metres, between two tracks at a change of tracking id for their motion
/// to count as continuous. More distant tracks may be unrelated objects.
constexpr double kMaxContinuousTrackDistance = 0.5;

bool is_tracked(const float* joint) {
  return std::isfinite(joint[0] + joint[1] + joint[2]) &&
         (joint[0] != 0 || joint[1] != 0 || joint[2] != 0);
}

struct RunningStatistics {
  void add(double value) { add({1, value, value * value}); }
  void add(const RunningStatistics& other) {
    count += other.count;
    sum += other.sum;
    sum_of_squares += other.sum_of_squares;
  }
  double get_squared_deviation_sum() const {
    return sum_of_squares - sum * sum / std::max(1.0, count);
  }

  double count = 0, sum = 0, sum_of_squares = 0;
};

struct ScoredTrack {
  BodyTrack track;
  /// The statistics of x, y and z, over all tracked joints.
  std::array<RunningStatistics, 3> axis_statistics{};
  double score = 0;
};

/// Returns the sum of each joint coordinate's squared deviations from its mean over `track`.
double compute_motion_score(const BodyTrack& track) {
  std::array<RunningStatistics, kKinectPoseSize> coordinates{};
  for (const Sample& sample : track.samples) {
    for (int64_t i = 0; i < kKinectPoseSize; ++i) {
      if (sample.pose[i] != 0 && std::isfinite(sample.pose[i])) coordinates[i].add(sample.pose[i]);
    }
  }
  double motion = 0;
  for (const RunningStatistics& coordinate : coordinates)
    motion += coordinate.get_squared_deviation_sum();
  return motion;
}

std::array<RunningStatistics, 3> compute_axis_statistics(const BodyTrack& track) {
  std::array<RunningStatistics, 3> axis_statistics{};
  for (const Sample& sample : track.samples) {
    for (int64_t i = 0; i < kKinectPoseSize; i += 3) {
      if (!is_tracked(&sample.pose[i])) continue;
      for (int axis = 0; axis < 3; ++axis) axis_statistics[axis].add(sample.pose[i + axis]);
    }
  }
  return axis_statistics;
}

double sum_standard_deviations(const std::array<RunningStatistics, 3>& axis_statistics) {
  double deviation_sum = 0;
  for (const RunningStatistics& axis : axis_statistics)
    deviation_sum +=
        std::sqrt(std::max(0.0, axis.get_squared_deviation_sum()) / std::max(1.0, axis.count));
  return deviation_sum;
}

/// Returns the mean distance between the joints that both samples track; infinite if there are
/// none.
double compute_distance(const Sample& a, const Sample& b) {
  RunningStatistics distances;
  for (int64_t i = 0; i < kKinectPoseSize; i += 3) {
    if (!is_tracked(&a.pose[i]) || !is_tracked(&b.pose[i])) continue;
    const auto offset = [&](int axis) { return double{a.pose[i + axis]} - b.pose[i + axis]; };
    distances.add(std::hypot(offset(0), offset(1), offset(2)));
  }
  return distances.count > 0 ? distances.sum / distances.count : INFINITY;
}

bool have_common_frame(const BodyTrack& a, const BodyTrack& b) {
  return std::ranges::any_of(a.samples, [&](const Sample& sample) {
    return std::ranges::binary_search(b.samples, sample.frame, {}, &Sample::frame);
  });
}

/// Returns the distance between two disjoint tracks, at the first frame of the one that starts
/// later.
double compute_track_distance(const BodyTrack& a, const BodyTrack& b) {
  const bool is_a_earlier = a.samples.front().frame < b.samples.front().frame;
  const std::vector<Sample>& earlier = (is_a_earlier ? a : b).samples;
  const Sample& start = (is_a_earlier ? b : a).samples.front();
  return compute_distance(*(std::ranges::lower_bound(earlier, start.frame, {}, &Sample::frame) - 1),
                          start);
}

/// Moves the samples of `source` to `target`, and updates target.score. If `track_distance` exceeds
/// kMaxContinuousTrackDistance, keeps the larger score instead of recomputing it; otherwise two
/// false detections at different positions would outrank an actor.
void merge_tracks(ScoredTrack& target, ScoredTrack& source, double track_distance) {
  std::vector<Sample>& samples = target.track.samples;
  const auto middle =
      samples.insert(samples.end(), source.track.samples.begin(), source.track.samples.end());
  std::ranges::inplace_merge(samples, middle, {}, &Sample::frame);
  for (int axis = 0; axis < 3; ++axis)
    target.axis_statistics[axis].add(source.axis_statistics[axis]);
  target.score = track_distance <= kMaxContinuousTrackDistance
                     ? sum_standard_deviations(target.axis_statistics)
                     : std::max(target.score, source.score);
  source = {};
}

/// Merges the `bodies` that share no frame. Merges the closest pairs first, so that actors whose
/// tracking ids change simultaneously are not swapped.
void merge_disjoint_tracks(std::vector<ScoredTrack>& bodies) {
  if (bodies.size() > kMaxTracks) {
    throw ParseError(0, "expected at most {} tracking ids, got {}", kMaxTracks, bodies.size());
  }
  std::vector<std::tuple<double, size_t, size_t>> pairs;
  for (size_t a = 0; a < bodies.size(); ++a) {
    for (size_t b = a + 1; b < bodies.size(); ++b) {
      if (!have_common_frame(bodies[a].track, bodies[b].track))
        pairs.emplace_back(compute_track_distance(bodies[a].track, bodies[b].track), a, b);
    }
  }
  std::ranges::sort(pairs);
  std::vector<size_t> body_indices(bodies.size());
  std::iota(body_indices.begin(), body_indices.end(), 0);
  for (const auto& [track_distance, a, b] : pairs) {
    const size_t target = std::min(body_indices[a], body_indices[b]),
                 source = std::max(body_indices[a], body_indices[b]);
    if (have_common_frame(bodies[target].track, bodies[source].track)) continue;
    merge_tracks(bodies[target], bodies[source], track_distance);
    std::ranges::replace(body_indices, source, target);
  }
  std::erase_if(bodies, [](const ScoredTrack& body) { return body.track.samples.empty(); });
}

}  // namespace

std::vector<BodyTrack> rank_bodies(std::vector<BodyTrack> tracks, BodyOrder order) {
  if (tracks.size() < 2) return tracks;
  std::vector<ScoredTrack> bodies;
  for (BodyTrack& track : tracks) {
    ScoredTrack& body = bodies.emplace_back(ScoredTrack{std::move(track)});
    if (order == BodyOrder::kMotion) {
      body.score = compute_motion_score(body.track);
    } else {
      body.axis_statistics = compute_axis_statistics(body.track);
      body.score = sum_standard_deviations(body.axis_statistics);
    }
  }
  if (order == BodyOrder::kSpread) merge_disjoint_tracks(bodies);
  std::ranges::stable_sort(bodies, std::greater(), &ScoredTrack::score);
  tracks.clear();
  for (ScoredTrack& body : bodies) tracks.push_back(std::move(body.track));
  return tracks;
}

}  // namespace skelbench
