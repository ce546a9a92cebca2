// The requests that skelbench sends to a worker for tasks other than running a stage.
#pragma once

#include "config/stage_specification.hpp"

namespace skelbench {

/// Asks the worker to create a cell's components without reading any clip, so that each component
/// can validate its options and input shape.
struct ValidationRequest {
  PipelineConfig config;
  PluginBuilds plugins;
  DatasetSchema schema;
  std::vector<ComponentConfig> corruptions;
  std::optional<WeightsFile> initial_weights;
  /// Whether `initial_weights` must contain the objective's classifier.
  bool needs_classifier = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ValidationRequest, config, plugins, schema, corruptions,
                                   initial_weights, needs_classifier)

struct TrainedModel {
  PipelineConfig config;
  PluginBuilds plugins;
  /// The schema of the training data. Unset for a model that a YAML file describes.
  std::optional<DatasetSchema> schema;
  std::string weights_file;
  /// The path of a linear probe that replaces the objective's classifier. Empty if there is none.
  std::string probe_file;
  /// Multiplies the model's class scores.
  double ensemble_weight = 1;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrainedModel, config, plugins, schema, weights_file, probe_file,
                                   ensemble_weight)

struct InferenceOptions {
  /// One dataset, or clip files and directories.
  std::vector<std::string> paths;
  std::string device;
  int threads = 0;
  /// Whether frames and persons that exceed the model's input shape may be dropped.
  bool allow_truncation = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InferenceOptions, paths, device, threads, allow_truncation)

struct PredictRequest {
  /// One model, or the members of an ensemble, whose weighted class scores are summed.
  std::vector<TrainedModel> models;
  InferenceOptions options;
  int64_t top_k = 1;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PredictRequest, models, options, top_k)

struct EmbedRequest {
  TrainedModel model;
  InferenceOptions options;
  std::string output_file;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EmbedRequest, model, options, output_file)

}  // namespace skelbench
