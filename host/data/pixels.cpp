#include "data/pixels.hpp"

#include <cmath>

#include "base/error.hpp"

namespace skelbench {

bool has_pixel_range(std::span<const float> values, int64_t channels) {
  constexpr float kMaxNormalizedCoordinate = 10;
  for (size_t joint = 0; joint < values.size(); joint += channels) {
    for (const float coordinate : values.subspan(joint, 2)) {
      if (std::isfinite(coordinate) && std::abs(coordinate) > kMaxNormalizedCoordinate) return true;
    }
  }
  return false;
}

void normalize_pixels(Poses clip, ImageShape image) {
  const float half_width = image.width / 2.0F, half_height = image.height / 2.0F;
  clip.for_each_joint([&](int64_t, std::span<float> joint) {
    joint[0] = (joint[0] - half_width) / half_width;
    joint[1] = (joint[1] - half_height) / half_height;
  });
}

void drop_low_scores(Poses clip, bool is_known_score) {
  constexpr float kScoreThreshold = 0.01F;
  for (int64_t joint = 0; joint < clip.size(); joint += clip.channels) {
    const float score = clip.data[joint + 2];
    if (score > kScoreThreshold || (score < 0 && !is_known_score)) continue;
    std::fill_n(&clip.data[joint], clip.channels, 0.0F);
  }
}

void check_keypoint_units(const SourceConfig& config, const Dataset& clips) {
  if (!config.format.options.value("normalize", false) || clips.dimensions != 2) return;
  for (const ClipInfo& clip : clips.clips) {
    if (!has_pixel_range(clips.get_values(clip), clips.channels)) continue;
    throw InputError(
        "{}: its coordinates are pixels, but the model takes them normalised by the image size "
        "(data.format.normalize); give the clip as a PYSKL pickle with img_shape, or map x and y "
        "to [-1, 1]",
        clip.name);
  }
}

}  // namespace skelbench
