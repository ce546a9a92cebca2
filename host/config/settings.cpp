#include "config/settings.hpp"

namespace skelbench {

NLOHMANN_JSON_SERIALIZE_ENUM(PositiveSource, {{PositiveSource::kCameras, "cameras"},
                                              {PositiveSource::kAugmentations, "augmentations"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Precision, {{Precision::kFp32, "fp32"}, {Precision::kBf16, "bf16"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TrainConfig, objective, combiner, optimizer,
                                                schedule, augment, partitions, positives, views,
                                                epochs, batch, average, divergence, precision)

void to_json(Json& json, const TrainConfig& train) {
  to_json<Json>(json, train);
  if (!train.positives) json.erase("positives");
}

void from_json(const Json& json, TrainConfig& train) { from_json<Json>(json, train); }

void set_supervised_objective(TrainConfig& train, const PluginRegistry& registry) {
  train.objective = registry.find("objective", "supervised").get_defaults();
  train.combiner = registry.find("combiner", "linear").get_defaults();
  train.partitions.clear();
}

void from_json(const Json& json, CellConfig& cell) {
  json.get_to<PipelineConfig>(cell);
  json.at("evaluate").get_to(cell.evaluate);
  json.at("corrupt").get_to(cell.corrupt);
  json.at("seeds").get_to(cell.seeds);
  if (!json.contains("transfer")) return;
  Json data = json["data"];
  data.update(json["transfer"]);
  cell.transfer = data.get<DataConfig>();
}

}  // namespace skelbench
