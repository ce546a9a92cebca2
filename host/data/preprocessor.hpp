// Converts a recorded clip to the model's input, in this order: load(), corruptions, normalize(),
// augmentations, write_model_input().
#pragma once

#include "data/data_config.hpp"
#include "data/dataset.hpp"
#include "data/poses.hpp"

namespace skelbench {

/// Throws SettingError if the layout lacks the bones or landmarks that `config` needs.
void check_preprocessing(const DatasetSchema& schema, const PreprocessingConfig& config);

class Preprocessor {
 public:
  /// `schema` must outlive this object.
  Preprocessor(const DatasetSchema& schema, const PreprocessingConfig& config)
      : schema_(schema), config_(config) {}

  /// Returns the number of frames of `info` to load: all if `training` is set, otherwise the
  /// fraction `test_share`.
  int64_t count_used_frames(const ClipInfo& info, bool training) const;

  /// Fills `clip` with the middle frames of the recorded clip `info`.
  void load(const Dataset& dataset, const ClipInfo& info, Poses clip) const;

  /// Applies the settings `center`, `align` and `scale: body`.
  void normalize(Poses clip) const;

  /// Applies `scale: box`, converts `clip` to the configured frame count, and writes the configured
  /// stream (joints, bones or their motion) to `output`, which must be zero-initialized.
  void write_model_input(Poses clip, Poses output) const;

 private:
  /// Sets the coordinates of `output` to `end` minus `start`. Either may alias `output`.
  void subtract_joints(std::span<const float> end, std::span<const float> start,
                       std::span<float> output) const;
  void convert_to_bones(Poses clip) const;
  void convert_to_motion(Poses clip) const;

  const DatasetSchema& schema_;
  PreprocessingConfig config_;
};

}  // namespace skelbench
