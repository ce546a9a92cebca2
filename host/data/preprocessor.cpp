#include "data/preprocessor.hpp"

#include <cmath>
#include <functional>

#include "base/error.hpp"
#include "data/geometry.hpp"

namespace skelbench {
namespace {

/// Resamples `clip` to output.frames frames by linear interpolation. Uses the nearer frame if a
/// joint is missing in either neighbouring frame.
void resample(Poses clip, Poses output) {
  const double step = output.frames > 1 ? (clip.frames - 1.0) / (output.frames - 1.0) : 0;
  for (int64_t person = 0; person < clip.persons; ++person) {
    for (int64_t frame = 0; frame < output.frames; ++frame) {
      const auto before = std::min(static_cast<int64_t>(frame * step), clip.frames - 1);
      const int64_t after = std::min(before + 1, clip.frames - 1);
      const auto fraction = static_cast<float>(frame * step - before);
      const float nearest_weight = fraction < 0.5F ? 0 : 1;
      for (int64_t joint = 0; joint < clip.joints; ++joint) {
        const auto a = clip.get_joint(person, before, joint),
                   b = clip.get_joint(person, after, joint);
        const bool interpolates = is_present(a) && is_present(b);
        const float weight = interpolates ? fraction : nearest_weight;
        const auto result = output.get_joint(person, frame, joint);
        for (size_t c = 0; c < result.size(); ++c) result[c] = (1 - weight) * a[c] + weight * b[c];
        if (interpolates) preserve_presence(result);
      }
    }
  }
}

/// Sets frame i of `output` to frame get_source_frame(i) of `clip`, and stops at the first source
/// frame that is out of range.
template <class GetSourceFrame>
void copy_frames(Poses clip, Poses output, const GetSourceFrame& get_source_frame) {
  for (int64_t person = 0; person < clip.persons; ++person) {
    for (int64_t frame = 0; frame < output.frames && get_source_frame(frame) < clip.frames;
         ++frame) {
      std::ranges::copy(clip.get_pose(person, get_source_frame(frame)),
                        output.get_pose(person, frame).begin());
    }
  }
}

bool uses_bones(Stream stream) { return stream == Stream::kBone || stream == Stream::kBoneMotion; }

}  // namespace

void check_preprocessing(const DatasetSchema& schema, const PreprocessingConfig& config) {
  const Layout& layout = schema.layout;
  const auto require_feature = [&](const char* key, bool is_required, bool is_defined,
                                   const char* feature) {
    if (is_required && !is_defined)
      throw SettingError(key, "this value of {} needs {}, which the layout {} does not define", key,
                         feature, layout.name);
  };
  int32_t joint = 0;
  const bool has_bones =
      std::ranges::any_of(layout.parents, [&](int32_t parent) { return parent != joint++; });
  require_feature("data.stream", uses_bones(config.stream), has_bones, "bones");
  require_feature("data.scale", config.scale == ScaleMode::kBody, !layout.spine[0].empty(),
                  "a spine");
  require_feature(
      "data.align", config.align,
      !layout.spine[0].empty() && (schema.dimensions == 2 || !layout.shoulders[0].empty()),
      "a spine and shoulders");
}

int64_t Preprocessor::count_used_frames(const ClipInfo& info, bool training) const {
  return training ? info.frames
                  : std::max<int64_t>(1, std::lround(config_.test_share * info.frames));
}

void Preprocessor::load(const Dataset& dataset, const ClipInfo& info, Poses clip) const {
  const int64_t pose_size = clip.joints * clip.channels, first = (info.frames - clip.frames) / 2;
  for (int64_t person = 0; person < clip.persons; ++person) {
    float* const destination = clip.get_pose(person, 0).data();
    if (person < info.persons) {
      std::copy_n(&dataset.get_values(info)[(person * info.frames + first) * pose_size],
                  clip.frames * pose_size, destination);
    } else {
      std::fill_n(destination, clip.frames * pose_size, 0.0F);
    }
  }
}

void Preprocessor::normalize(Poses clip) const {
  if (config_.center != CenterMode::kNone)
    center_clip(clip, schema_, config_.center == CenterMode::kFrame);
  if (config_.align) align_to_body(clip, schema_);
  if (config_.scale == ScaleMode::kBody) scale_by_spine(clip, schema_);
}

void Preprocessor::write_model_input(Poses clip, Poses output) const {
  if (config_.scale == ScaleMode::kBox) scale_to_box(clip, schema_);
  if (config_.fit == FitMode::kLoop ||
      (config_.short_clips == ShortClipMode::kLoop && clip.frames < config_.frames)) {
    copy_frames(clip, output, [&](int64_t frame) { return frame % clip.frames; });
  } else if (config_.fit == FitMode::kResample) {
    resample(clip, output);
  } else if (config_.fit == FitMode::kPick) {
    copy_frames(clip, output, [&](int64_t frame) {
      return frame * (clip.frames - 1) / std::max<int64_t>(1, config_.frames - 1);
    });
  } else {
    copy_frames(clip, output, std::identity());
  }
  if (uses_bones(config_.stream)) convert_to_bones(output);
  if (config_.stream == Stream::kJointMotion || config_.stream == Stream::kBoneMotion)
    convert_to_motion(output);
}

void Preprocessor::subtract_joints(std::span<const float> end, std::span<const float> start,
                                   std::span<float> output) const {
  const bool are_present = is_present(end) && is_present(start);
  for (int axis = 0; axis < schema_.dimensions; ++axis)
    output[axis] = are_present ? end[axis] - start[axis] : 0;
  if (!config_.stream_mask) return;
  if (are_present) {
    preserve_presence(output);
  } else {
    std::ranges::fill(output, 0.0F);
  }
}

void Preprocessor::convert_to_bones(Poses clip) const {
  std::vector<float> copy(clip.joints * clip.channels);
  const Poses before{copy.data(), 1, 1, clip.joints, clip.channels};
  for (int64_t person = 0; person < clip.persons; ++person) {
    for (int64_t frame = 0; frame < clip.frames; ++frame) {
      std::ranges::copy(clip.get_pose(person, frame), copy.begin());
      for (int64_t index = 0; index < clip.joints; ++index) {
        const auto bone = clip.get_joint(person, frame, index);
        subtract_joints(bone, before.get_joint(0, 0, schema_.layout.parents[index]), bone);
      }
    }
  }
}

void Preprocessor::convert_to_motion(Poses clip) const {
  for (int64_t person = 0; person < clip.persons; ++person) {
    for (int64_t frame = 0; frame < clip.frames; ++frame) {
      for (int64_t index = 0; index < clip.joints; ++index) {
        const auto current = clip.get_joint(person, frame, index);
        const auto next = clip.get_joint(person, std::min(frame + 1, clip.frames - 1), index);
        subtract_joints(next, current, current);
      }
    }
  }
}

}  // namespace skelbench
