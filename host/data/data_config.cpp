#include "data/data_config.hpp"

#include "data/formats.hpp"

namespace skelbench {

void to_json(Json& json, const DataConfig& config) {
  json = SourceConfig(config);
  json.update(SplitConfig(config));
  json.update(PreprocessingConfig(config));
}

void from_json(const Json& json, DataConfig& config) {
  Json data = json;
  add_original_preprocessing(data);
  config = {data.get<SourceConfig>(), data.get<SplitConfig>(), data.get<PreprocessingConfig>()};
}

void add_original_preprocessing(Json& data) {
  data.emplace("body_order", BodyOrder::kMotion);
  data.emplace("fold", 1);
  data.emplace("short_clips", ShortClipMode::kFit);
  data.emplace("stream_mask", false);
  Json& format = data.at("format");
  for (const auto& [name, value] : get_format(format.at("use")).original_options.items())
    format.emplace(name, value);
}

std::vector<Option> get_source_options() {
  Option layout = Option::choice(
      "layout", get_builtin_layout_names(),
      "Skeleton layout (joints and bones); auto infers it from the format or the joint count");
  layout.type = Option::Type::kPath;
  layout.default_value = *layout.choices.emplace(layout.choices.begin(), "auto");
  return {Option::path("path", "The dataset's directory or file; not used by the synthetic format"),
          layout,
          Option::choice(
              "dimensions", {"auto", "2", "3"},
              "How many of a joint's channels are coordinates; the rest are confidence scores"),
          Option::choice("body_order", {"spread", "motion"},
                         "Order of the persons in a .skeleton file: `spread` joins disjoint tracks "
                         "and sorts by the summed standard deviations of the coordinates, as "
                         "published loaders do; `motion` sorts by motion only"),
          Option::text("classes", Json::array(), "Class names that replace those in the data"),
          Option::flag("skip_damaged", false, "Skip the files that cannot be read")};
}

std::vector<Option> get_split_options() {
  return {Option::flag("keep_duplicates", false,
                       "Keep training clips that duplicate a test clip or share its frames or "
                       "take, as published results do"),
          Option::real("validation", 0.0, 0, 0.9,
                       "Score on this fraction of the training split instead of the test split"),
          Option::choice(
              "validate_by", {"subject", "view", "take"},
              "The clip attribute whose values are partitioned into training and validation sets"),
          Option::integer("fold", 1, 1, 1e6, "The fold that is held out, for cross-validation")};
}

std::vector<Option> get_preprocessing_options() {
  return {
      Option::integer("frames", 100, 1, 10000, "Frame count of the model's input"),
      Option::integer("persons", 0, 0, 64,
                      "Person count of the model's input; 0 is the maximum over all clips"),
      Option::choice(
          "fit", {"resample", "pick", "loop", "pad"},
          "How a clip is resized to data.frames: `resample` interpolates; `pick` selects evenly "
          "spaced frames; `loop` repeats and `pad` zero-pads, and both truncate a longer clip"),
      Option::choice(
          "short_clips", {"auto", "fit", "loop"},
          "How a clip shorter than data.frames is extended: `fit` applies data.fit; `loop` repeats "
          "the clip; `auto` loops if the frame_sampling augmentation loops in training"),
      Option::real(
          "test_share", 1.0, 0.01, 1,
          "Fraction of each clip's frames that evaluation and prediction use, as a centre crop"),
      Option::choice(
          "center", {"clip", "frame", "none"},
          "Move the first person's centre to the origin: once per clip, or in every frame"),
      Option::flag("align", false,
                   "Rotate the clip so that the spine starts along z and the shoulders along x"),
      Option::choice("scale", {"none", "body", "box"},
                     "Coordinate scaling: `body` divides by the spine's length; `box` scales each "
                     "axis to [-1, 1] after augmentation"),
      Option::choice("stream", {"joint", "bone", "joint_motion", "bone_motion"},
                     "Input features: a bone is a joint minus its parent; motion is the next frame "
                     "minus the current one"),
      Option::flag("stream_mask", true,
                   "Mark a bone or motion vector as missing (all zeros) if and only if one of the "
                   "two joints that it is computed from is missing")};
}

}  // namespace skelbench
