// PYSKL's normalisation of 2D keypoints (its PreNormalize2D).
#pragma once

#include "data/data_config.hpp"
#include "data/dataset.hpp"
#include "data/poses.hpp"

namespace skelbench {

struct ImageShape {
  int64_t height, width;
};

/// Returns whether an x or y in `values`, which has `channels` for each joint, is too large to be a
/// normalised coordinate.
bool has_pixel_range(std::span<const float> values, int64_t channels);

/// Maps x and y from the pixels of `image` to [-1, 1].
void normalize_pixels(Poses clip, ImageShape image);

/// Zeroes each joint whose score, in channel 2, is at most 0.01. Unless `is_known_score` is set, a
/// joint with a negative value is kept, because that channel is then a coordinate.
void drop_low_scores(Poses clip, bool is_known_score);

/// Throws InputError if a model trained with `config` takes normalised 2D keypoints, and
/// one of `clips`, which are not from an annotation pickle, is in pixels.
void check_keypoint_units(const SourceConfig& config, const Dataset& clips);

}  // namespace skelbench
