// The resolved `data` section. Each member has the name of its YAML key, and the get_*_options()
// functions document it.
#pragma once

#include "base/component_config.hpp"
#include "base/declaration.hpp"
#include "parsers/ntu_tracks.hpp"

namespace skelbench {

enum class Dimensions { kAuto = 0, k2d = 2, k3d = 3 };
enum class ValidationUnit { kSubject, kView, kTake };
enum class FitMode { kResample, kPick, kLoop, kPad };
/// resolve_settings() replaces kAuto by kFit or kLoop.
enum class ShortClipMode { kAuto, kFit, kLoop };
enum class CenterMode { kClip, kFrame, kNone };
enum class ScaleMode { kNone, kBody, kBox };
enum class Stream { kJoint, kBone, kJointMotion, kBoneMotion };

NLOHMANN_JSON_SERIALIZE_ENUM(Dimensions, {{Dimensions::kAuto, "auto"},
                                          {Dimensions::k2d, "2"},
                                          {Dimensions::k3d, "3"}})
NLOHMANN_JSON_SERIALIZE_ENUM(BodyOrder,
                             {{BodyOrder::kSpread, "spread"}, {BodyOrder::kMotion, "motion"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ValidationUnit, {{ValidationUnit::kSubject, "subject"},
                                              {ValidationUnit::kView, "view"},
                                              {ValidationUnit::kTake, "take"}})
NLOHMANN_JSON_SERIALIZE_ENUM(FitMode, {{FitMode::kResample, "resample"},
                                       {FitMode::kPick, "pick"},
                                       {FitMode::kLoop, "loop"},
                                       {FitMode::kPad, "pad"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ShortClipMode, {{ShortClipMode::kAuto, "auto"},
                                             {ShortClipMode::kFit, "fit"},
                                             {ShortClipMode::kLoop, "loop"}})
NLOHMANN_JSON_SERIALIZE_ENUM(CenterMode, {{CenterMode::kClip, "clip"},
                                          {CenterMode::kFrame, "frame"},
                                          {CenterMode::kNone, "none"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ScaleMode, {{ScaleMode::kNone, "none"},
                                         {ScaleMode::kBody, "body"},
                                         {ScaleMode::kBox, "box"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Stream, {{Stream::kJoint, "joint"},
                                      {Stream::kBone, "bone"},
                                      {Stream::kJointMotion, "joint_motion"},
                                      {Stream::kBoneMotion, "bone_motion"}})

/// The settings that determine the result of open_dataset().
struct SourceConfig {
  ComponentConfig format;
  std::string path;
  /// "auto", the name of a built-in layout, or the path of a YAML file.
  std::string layout = "auto";
  Dimensions dimensions = Dimensions::kAuto;
  BodyOrder body_order = BodyOrder::kSpread;
  std::vector<std::string> classes;
  bool skip_damaged = false;
};

/// The settings that assign clips to training and testing.
struct SplitConfig {
  ComponentConfig split;
  bool keep_duplicates = false;
  double validation = 0;
  ValidationUnit validate_by = ValidationUnit::kSubject;
  int64_t fold = 1;
};

/// The settings that convert a clip to the model's input.
struct PreprocessingConfig {
  int64_t frames = 100;
  /// 0 stands for DatasetSchema::persons.
  int64_t persons = 0;
  FitMode fit = FitMode::kResample;
  ShortClipMode short_clips = ShortClipMode::kAuto;
  double test_share = 1;
  CenterMode center = CenterMode::kClip;
  bool align = false;
  ScaleMode scale = ScaleMode::kNone;
  Stream stream = Stream::kJoint;
  bool stream_mask = true;
};

/// Serializing a base class gives only its own keys, as in Json(PreprocessingConfig(data)).
struct DataConfig : SourceConfig, SplitConfig, PreprocessingConfig {};

// Each generated from_json() throws if a listed key is missing, and ignores unlisted keys.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SourceConfig, format, path, layout, dimensions, body_order,
                                   classes, skip_damaged)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SplitConfig, split, keep_duplicates, validation, validate_by,
                                   fold)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PreprocessingConfig, frames, persons, fit, short_clips,
                                   test_share, center, align, scale, stream, stream_mask)

/// Serializes `config` to exactly the resolved `data` section, so `json` can be part of a stage
/// key.
void to_json(Json& json, const DataConfig& config);
/// Deserializes a `data` section, including one stored by version 0.2 (see
/// add_original_preprocessing()).
void from_json(const Json& json, DataConfig& config);

/// Adds the options that the stored section `data` lacks, with values that reproduce the behaviour
/// of the version that stored it. The current defaults would read or preprocess the clips
/// differently.
void add_original_preprocessing(Json& data);

/// These functions return the options of SourceConfig, SplitConfig and PreprocessingConfig
/// respectively, except for the components `format` and `split`.
std::vector<Option> get_source_options();
std::vector<Option> get_split_options();
std::vector<Option> get_preprocessing_options();

}  // namespace skelbench
