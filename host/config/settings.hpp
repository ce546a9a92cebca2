// A cell's resolved settings. Members are named after their YAML keys, which experiment/schema.cpp
// documents.
#pragma once

#include <optional>

#include "data/data_config.hpp"
#include "registry/plugin_registry.hpp"

namespace skelbench {

/// Parses a nullable value. nlohmann::json disables its std::optional overload when implicit
/// conversions are enabled.
template <class Value>
void from_json(const Json& json, std::optional<Value>& value) {
  value = json.is_null() ? std::nullopt : std::optional(json.get<Value>());
}

struct ModelConfig {
  ComponentConfig view_selector, encoder;
  /// An absolute path, a run id, or empty.
  std::string weights;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelConfig, view_selector, encoder, weights)

enum class PositiveSource { kCameras, kAugmentations };
enum class Precision { kFp32, kBf16 };

struct TrainConfig {
  ComponentConfig objective, combiner, optimizer, schedule;
  std::vector<ComponentConfig> augment, partitions;
  /// Unset, and omitted from JSON, if the objective needs no positive samples (SB_NEEDS_VIEWS).
  std::optional<PositiveSource> positives;
  int64_t views = 0, epochs = 0, batch = 0;
  /// The final fraction of the steps over which the weights are averaged.
  double average = 0;
  /// Training has diverged once the loss exceeds this multiple of max(1, first loss).
  double divergence = 0;
  Precision precision = Precision::kFp32;
};

void to_json(Json& json, const TrainConfig& train);
void from_json(const Json& json, TrainConfig& train);

/// Replaces the objective by a linear classifier on the features, with no other loss.
void set_supervised_objective(TrainConfig& train, const PluginRegistry& registry);

/// The sections that define a model and its training.
struct PipelineConfig {
  DataConfig data;
  ModelConfig model;
  TrainConfig train;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PipelineConfig, data, model, train)

struct CellConfig : PipelineConfig {
  /// `data` with the `transfer` section applied, if there is one.
  std::optional<DataConfig> transfer;
  std::vector<ComponentConfig> evaluate, corrupt;
  std::vector<int64_t> seeds;

  /// Returns the settings of the data that protocols evaluate on.
  const DataConfig& get_test_data() const { return transfer ? *transfer : data; }
};

void from_json(const Json& json, CellConfig& cell);

}  // namespace skelbench
