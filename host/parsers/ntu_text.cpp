#include "parsers/ntu_text.hpp"

#include <algorithm>
#include <map>

namespace skelbench {
namespace {

constexpr int kBodyFieldCount = 10;

class SkeletonParser {
 public:
  explicit SkeletonParser(std::string_view text) : lines_(text) {}

  ClipValues parse(BodyOrder order) {
    frame_count_ = read_count("the number of frames");
    if (frame_count_ > kMaxClipValues / (2 * kKinectPoseSize)) {
      throw ParseError(lines_.line_number(), "{} frames exceed the maximum of {} values per clip",
                       frame_count_, kMaxClipValues);
    }
    for (frame_index_ = 0; frame_index_ < frame_count_; ++frame_index_) {
      for (int bodies = read_count("the number of bodies"); bodies > 0; --bodies) read_body();
    }
    if (lines_.next())
      throw ParseError(lines_.line_number(), "unexpected content after the last of {} frames",
                       frame_count_);

    const std::vector<BodyTrack> bodies = rank_bodies(std::move(tracks_), order);
    ClipValues clip{std::min<int>(2, std::ssize(bodies)), frame_count_};
    clip.values.resize(kKinectPoseSize * clip.persons * frame_count_);
    for (int person = 0; person < clip.persons; ++person) {
      for (const auto& [frame, pose] : bodies[person].samples)
        std::ranges::copy(pose, &clip.values[(person * frame_count_ + frame) * kKinectPoseSize]);
    }
    return clip;
  }

 private:
  std::string_view read_line(const char* expected) {
    if (const auto next = lines_.next()) return *next;
    throw ParseError(std::max<int64_t>(1, lines_.line_number()),
                     "the file is truncated in frame {} of {}: expected {}", frame_index_ + 1,
                     frame_count_, expected);
  }

  [[noreturn]] void reject(const char* expected, std::string_view text) const {
    throw ParseError(lines_.line_number(), "expected {}, got {:?}", expected, text.substr(0, 40));
  }

  int read_count(const char* expected) {
    const std::string_view line = read_line(expected);
    std::string_view rest = line;
    const std::optional<int> value = consume_number<int>(rest);
    if (!value || *value < 0 || !rest.empty()) reject(expected, line);
    return *value;
  }

  /// Returns the track for the tracking `id`, creating it if necessary. An `id` that repeats within
  /// one frame belongs to another body, and gets its own track.
  BodyTrack& get_track(std::string_view id) {
    std::vector<size_t>& track_indices = tracks_by_id_[id];
    constexpr size_t kMaxTracksPerId = 16;
    if (track_indices.size() > kMaxTracksPerId) reject("a new tracking id", id);
    for (const size_t index : track_indices) {
      if (tracks_[index].samples.back().frame != frame_index_) return tracks_[index];
    }
    track_indices.push_back(tracks_.size());
    return tracks_.emplace_back();
  }

  void read_body() {
    constexpr const char* kExpectedBody = "a body's 10 fields";
    const std::string_view header = read_line(kExpectedBody);
    int field_count = 0;
    for (std::string_view rest = header; consume_number<double>(rest);) ++field_count;
    if (field_count != kBodyFieldCount) reject(kExpectedBody, header);
    BodyTrack& track = get_track(header.substr(0, header.find_first_of(" \t")));
    if (const int joint_count = read_count("the number of joints");
        joint_count != kKinectJointCount) {
      throw ParseError(lines_.line_number(), "expected {} joints, got {}", kKinectJointCount,
                       joint_count);
    }
    auto& pose = track.samples.emplace_back(BodyTrack::Sample{frame_index_}).pose;
    for (int joint = 0; joint < kKinectJointCount; ++joint) {
      constexpr const char* kExpectedJoint = "a joint's x, y, z and further fields";
      const std::string_view line = read_line(kExpectedJoint);
      std::string_view rest = line;
      for (int axis = 0; axis < 3; ++axis) {
        const std::optional<float> value = consume_number<float>(rest);
        if (!value || rest.empty()) reject(kExpectedJoint, line);
        pose[3 * joint + axis] = *value;
      }
    }
  }

  LineReader lines_;
  int frame_count_ = 0, frame_index_ = 0;
  std::vector<BodyTrack> tracks_;
  std::map<std::string_view, std::vector<size_t>> tracks_by_id_;
};

}  // namespace

ClipValues parse_ntu_text(std::string_view text, BodyOrder order) {
  return SkeletonParser(text).parse(order);
}

}  // namespace skelbench
