#include "config/stage_specification.hpp"

namespace skelbench {
namespace {

void write_members(Json& json, const StageHeader& stage) {
  json = {{"name", stage.name},
          {"seed", stage.seed},
          {"parents", stage.parents},
          {"data", stage.split_summary}};
}

void write_members(Json& json, const ModelStage& stage) {
  write_members(json, static_cast<const StageHeader&>(stage));
  json["settings"] = stage.config;
  json["plugins"] = stage.plugins;
  json["weights"] = stage.initial_weights;
  json["description"] = stage.train_schema;
}

void write_members(Json& json, const EvaluationStage& stage) {
  write_members(json, static_cast<const ModelStage&>(stage));
  json["protocol"] = stage.protocol;
  json["corrupt"] = stage.corruptions;
  json["tested"] = stage.test_data;
  json["classes"] = stage.test_classes;
  if (stage.finetune_config) json["train"] = *stage.finetune_config;
}

void write_members(Json& json, const EnsembleStage& stage) {
  write_members(json, static_cast<const StageHeader&>(stage));
  json["member_weights"] = stage.member_weights;
  json["classes"] = stage.test_classes;
}

}  // namespace

void to_json(Json& json, const StageSpecification& specification) {
  std::visit([&](const auto& stage) { write_members(json, stage); }, specification);
}

void from_json(const Json& json, StageSpecification& specification) {
  // stage.json has no type tag, so the type is inferred from its keys.
  const StageHeader header{json.at("name"), json.at("seed"), json.at("parents"),
                           json.value("data", SplitSummary())};
  if (json.contains("member_weights")) {
    specification = EnsembleStage{header, json["member_weights"], json.at("classes")};
    return;
  }
  const ModelStage model{header, json.at("settings"), json.at("plugins"),
                         json.at("weights").get<std::optional<WeightsFile>>(),
                         json.at("description")};
  if (!json.contains("protocol")) {
    specification = TrainStage{model};
    return;
  }
  specification = EvaluationStage{model,
                                  json["protocol"],
                                  json.at("corrupt"),
                                  json.at("tested"),
                                  json.at("classes"),
                                  json.value("train", Json()).get<std::optional<TrainConfig>>()};
}

PluginBuilds get_stage_plugins(const StageSpecification& specification) {
  if (const auto* stage = std::get_if<TrainStage>(&specification)) return stage->plugins;
  if (const auto* stage = std::get_if<EvaluationStage>(&specification)) return stage->plugins;
  return {};
}

}  // namespace skelbench
