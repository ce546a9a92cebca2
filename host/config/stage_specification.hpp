// The content of a stage's stage.json: all that a worker needs to run the stage.
#pragma once

#include <variant>

#include "config/settings.hpp"
#include "data/dataset.hpp"
#include "registry/plugin_build.hpp"

namespace skelbench {

/// Plugin builds keyed by "KIND.NAME", as in "encoder.shift_gcn".
using PluginBuilds = std::map<std::string, PluginBuild>;

struct WeightsFile {
  std::string file, digest;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightsFile, file, digest)

/// The sizes of a dataset's split, and the digests that identify it in stage keys.
struct SplitSummary {
  std::string digest, split_digest;
  size_t train_clips = 0, train_takes = 0, train_labelled = 0, test_labelled = 0, skipped = 0,
         duplicates_removed = 0, duplicates_kept = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SplitSummary, digest, split_digest, train_clips, train_takes,
                                   train_labelled, test_labelled, skipped, duplicates_removed,
                                   duplicates_kept)

struct StageHeader {
  /// "train", or the protocol's name.
  std::string name;
  int64_t seed = 0;
  /// The keys of the stages whose outputs this one reads.
  std::vector<std::string> parents;
  /// Summarizes the data that this stage reads. Empty in an ensemble stored by version 0.2.
  SplitSummary split_summary;
};

/// The members that define the trained model.
struct ModelStage : StageHeader {
  PipelineConfig config;
  PluginBuilds plugins;
  std::optional<WeightsFile> initial_weights;
  DatasetSchema train_schema;
};

struct TrainStage : ModelStage {};

struct EvaluationStage : ModelStage {
  ComponentConfig protocol;
  std::vector<ComponentConfig> corruptions;
  DataConfig test_data;
  std::vector<std::string> test_classes;
  /// The fine-tuning settings. Set only if the protocol fine-tunes the model.
  std::optional<TrainConfig> finetune_config;
};

/// Scores the weighted sum of its parents' class scores.
struct EnsembleStage : StageHeader {
  /// The weight of each stage in `parents`, in the same order.
  std::vector<double> member_weights;
  std::vector<std::string> test_classes;
};

using StageSpecification = std::variant<TrainStage, EvaluationStage, EnsembleStage>;

void to_json(Json& json, const StageSpecification& specification);
void from_json(const Json& json, StageSpecification& specification);

/// Returns the plugins that the stage loads. An ensemble stage loads none.
PluginBuilds get_stage_plugins(const StageSpecification& specification);

}  // namespace skelbench
