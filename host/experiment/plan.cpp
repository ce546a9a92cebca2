#include "experiment/plan.hpp"

#include <ranges>

#include "algorithms/algorithms.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"
#include "config/worker_requests.hpp"
#include "experiment/checks.hpp"
#include "experiment/resolve.hpp"

namespace skelbench {
namespace {

/// Increment this when a change to the host changes what a stage computes.
constexpr int kStageVersion = 3;
constexpr std::chrono::seconds kValidationTimeout{120};

/// Returns the protocols in `config.evaluate` that have a non-default option. They are part of the
/// cell's id, so adding a protocol with default options extends a run, while changing an option
/// creates a new run.
Json get_non_default_protocols(const CellConfig& config) {
  Json protocols;
  for (const ComponentConfig& protocol : config.evaluate) {
    for (const Option& option : get_protocol(protocol.name).options) {
      if (protocol.options.at(option.name) != option.default_value)
        protocols[protocol.name] = protocol;
    }
  }
  return protocols;
}

std::string compute_short_digest(const Json& value, size_t digit_count) {
  return compute_digest(serialize_json(value)).substr(0, digit_count);
}

/// Resets the settings in `train` that `objective` ignores, so that they do not affect stage keys.
void normalize_unused_settings(TrainConfig& train, const Declaration& objective) {
  if (!objective.needs_parts) train.partitions.clear();
  if (!objective.needs_views) {
    train.views = 1;
    train.positives.reset();
  }
}

/// Returns whether `config` evaluates the objective's classifier with train.epochs = 0.
bool scores_initial_classifier(const CellConfig& config) {
  return config.train.epochs == 0 &&
         std::ranges::any_of(config.evaluate, [](const ComponentConfig& protocol) {
           return get_protocol(protocol.name).classifier == ClassifierSource::kObjective;
         });
}

std::optional<TrainConfig> make_finetune_config(const CellConfig& config,
                                                const ComponentConfig& protocol,
                                                const PluginRegistry& registry) {
  const auto make_config = get_protocol(protocol.name).make_finetune_config;
  if (make_config == nullptr) return std::nullopt;
  return make_config(config.train, protocol.options, registry);
}

/// Returns the plugins that the model, the training, the corruptions and `finetune_config` use.
PluginBuilds get_evaluation_plugins(const CellConfig& config,
                                    const std::optional<TrainConfig>& finetune_config,
                                    const PluginRegistry& registry) {
  PluginBuilds plugins = get_plugin_builds(
      {{"model", config.model}, {"train", config.train}, {"corrupt", config.corrupt}}, registry);
  if (finetune_config) plugins.merge(get_plugin_builds({{"train", *finetune_config}}, registry));
  return plugins;
}

/// Returns the content digests of the dataset and the split. Stage keys use these instead
/// of paths, so that moving the data changes no key.
Json get_data_digests(const SplitStatistics& data) {
  return Json::array({data.summary.digest, data.summary.split_digest});
}

}  // namespace

Plan::Plan(Grid grid, const PluginRegistry& registry, FindWeights find_weights,
           EquivalentBuilds equivalent_builds)
    : grid_(std::move(grid)),
      registry_(registry),
      find_weights_(std::move(find_weights)),
      equivalent_builds_(std::move(equivalent_builds)),
      cells_(grid_.cells.size()) {
  for (size_t index = 0; index < cells_.size(); ++index) {
    PlannedCell& cell = cells_[index];
    cell.first_run = runs_.size();
    if (!grid_.cells[index].members.empty()) {
      add_ensemble_runs(index);
      continue;
    }
    grid_.cells[index].settings.get_to(cell.config);
    call_with_setting_location(grid_.cells[index].node, [&] {
      load_data(cell, grid_.cells[index].settings);
      load_initial_weights(cell);
    });
    add_runs(index);
  }
}

void Plan::load_data(PlannedCell& cell, const Json& settings) {
  CellConfig& config = cell.config;
  const Declaration& objective = registry_.find("objective", config.train.objective.name);
  normalize_unused_settings(config.train, objective);
  cell.test_data = cell.train_data = &datasets_.load_split(settings["data"], "data");
  check_training(config, objective, *cell.train_data);
  if (config.transfer) {
    cell.test_data = &datasets_.load_split(*config.transfer, "transfer");
    const auto [entry, inserted] = transfer_leaks_.try_emplace({cell.train_data, cell.test_data});
    if (inserted)
      entry->second = check_transfer(*config.transfer, *cell.train_data, *cell.test_data);
    cell.duplicates_kept = entry->second;
  }
  cell.duplicates_kept += cell.test_data->split.duplicates_kept;
  check_protocols(config, objective, *cell.train_data, *cell.test_data);
}

void Plan::load_initial_weights(PlannedCell& cell) {
  const std::string& setting = cell.config.model.weights;
  if (setting.empty()) return;
  const Dataset& dataset = *cell.train_data->dataset;
  if (!weights_.contains(setting)) {
    try {
      const fs::path file = setting.starts_with('/') ? fs::path(setting) : find_weights_(setting);
      if (!fs::is_regular_file(file)) throw InputError("{} is not a file", file.string());
      weights_[setting] = {{file, hash_file(file)}, read_lineage(file, dataset)};
    } catch (const InputError& error) {
      throw SettingError("model.weights", "{}", error.what());
    }
  }
  const auto& [weights, lineage] = weights_.at(setting);
  cell.initial_weights = weights;
  check_input_schema(lineage, dataset);
  if (cell.config.evaluate.empty()) return;
  if (scores_initial_classifier(cell.config)) check_classes(lineage, dataset);
  const auto [entry, inserted] = weights_leaks_.try_emplace({weights.file, cell.test_data});
  if (inserted)
    entry->second = check_initial_weights(lineage, cell.config.get_test_data(), *cell.test_data);
  cell.duplicates_kept += entry->second;
}

Json Plan::get_plugin_hashes(const PluginBuilds& plugins) const {
  Json hashes = Json::object();
  for (const auto& [name, build] : plugins) {
    const auto equivalent = equivalent_builds_.find(build.hash);
    hashes[name] = equivalent != equivalent_builds_.end() ? equivalent->second : build.hash;
  }
  return hashes;
}

size_t Plan::add_stage(Stage stage) {
  const auto [entry, inserted] = stage_indices_.emplace(stage.key, stages_.size());
  if (inserted) stages_.push_back(std::move(stage));
  return entry->second;
}

void Plan::add_runs(size_t cell_index) {
  PlannedCell& cell = cells_[cell_index];
  const CellConfig& config = cell.config;
  Json settings{{"data", static_cast<const PreprocessingConfig&>(config.data)},
                {"model", config.model},
                {"train", config.train}};
  const Json plugin_hashes = get_plugin_hashes(get_plugin_builds(settings, registry_));
  settings["model"]["weights"] = cell.initial_weights ? Json(cell.initial_weights->digest) : Json();
  // The training loop's settings do not affect the creation of components, so components_digest
  // excludes them.
  Json loop_settings;
  for (const char* key : {"optimizer", "schedule", "epochs", "batch", "average", "divergence"})
    loop_settings[key] = std::exchange(settings["train"][key], {});
  const std::string model_identity = serialize_json(settings) +
                                     serialize_json(get_data_digests(*cell.train_data)) +
                                     serialize_json(plugin_hashes);
  const std::string train_digest = compute_digest(std::to_string(kStageVersion) + model_identity +
                                                  serialize_json(loop_settings));
  cell.components_digest = compute_digest(model_identity + serialize_json(config.corrupt) +
                                          (scores_initial_classifier(config) ? "untrained" : ""));

  const Json test_identity{
      get_data_digests(*cell.test_data), config.corrupt,
      get_plugin_hashes(get_plugin_builds({{"corrupt", config.corrupt}}, registry_))};
  Json protocols_identity = get_non_default_protocols(config);
  std::vector<std::string> evaluation_identities;
  for (const ComponentConfig& protocol : config.evaluate) {
    Json finetune_plugins;
    if (const auto finetune_config = make_finetune_config(config, protocol, registry_)) {
      finetune_plugins =
          get_plugin_hashes(get_evaluation_plugins(config, finetune_config, registry_));
      // The plugin hashes are part of the cell's id, so that all runs of a cell are fine-tuned with
      // the same plugin builds.
      protocols_identity["plugins"].update(finetune_plugins);
    }
    evaluation_identities.push_back(serialize_json({protocol, test_identity, finetune_plugins}));
  }
  cell.id = compute_short_digest({grid_.name, grid_.axes, grid_.cells[cell_index].labels,
                                  train_digest, test_identity, protocols_identity},
                                 16);

  for (const int64_t seed : config.seeds) {
    Run& run = runs_.emplace_back(compute_short_digest({cell.id, seed}, 12), cell_index, seed);
    const std::string train_key = compute_short_digest({train_digest, seed}, 20);
    run.stages.push_back(add_stage({train_key, "train", {}, cell_index, seed}));
    for (size_t i = 0; i < evaluation_identities.size(); ++i) {
      const std::string key = compute_digest(train_key + evaluation_identities[i]).substr(0, 20);
      run.stages.push_back(
          add_stage({key, config.evaluate[i].name, {run.stages[0]}, cell_index, seed}));
    }
  }
}

void Plan::add_ensemble_runs(size_t cell_index) {
  const Cell& ensemble = grid_.cells[cell_index];
  PlannedCell& cell = cells_[cell_index];
  Json identity{grid_.name, ensemble.labels}, weights;
  for (const auto& [member_index, weight] : ensemble.members) {
    const PlannedCell& member = cells_[member_index];
    if (cell.test_data != nullptr &&
        get_data_digests(*member.test_data) != get_data_digests(*cell.test_data))
      ensemble.node.location.fail("an ensemble's members must have the same data and split");
    identity.push_back({member.id, weight});
    weights.push_back(weight);
    cell.duplicates_kept = std::max(cell.duplicates_kept, member.duplicates_kept);
    cell.train_data = cell.test_data = member.test_data;
  }
  cell.id = compute_short_digest(identity, 16);
  std::vector<ComponentConfig> protocols = ensemble.settings["evaluate"];
  std::erase_if(protocols,
                [](const auto& protocol) { return !get_protocol(protocol.name).scores_classes; });
  const std::vector<int64_t> seeds = ensemble.settings["seeds"];
  if (protocols.empty() || seeds.empty()) {
    ensemble.node.location.fail(
        "an ensemble's members must share a seed, and a protocol that scores classes");
  }

  for (const int64_t seed : seeds) {
    const auto find_member_stages = [&](const std::string& name) {
      std::vector<size_t> indices;
      for (const auto& [member_index, weight] : ensemble.members) {
        const auto run = std::ranges::find(runs_.begin() + cells_[member_index].first_run,
                                           runs_.end(), seed, &Run::seed);
        indices.push_back(*std::ranges::find(run->stages, name,
                                             [&](size_t stage) { return stages_[stage].name; }));
      }
      return indices;
    };
    Run run{compute_short_digest({cell.id, seed}, 12), cell_index, seed,
            find_member_stages("train")};
    for (const ComponentConfig& protocol : protocols) {
      Stage stage{"", protocol.name, find_member_stages(protocol.name), cell_index, seed};
      Json stage_identity = weights;
      for (const size_t parent : stage.parents) stage_identity.push_back(stages_[parent].key);
      stage.key = compute_short_digest(stage_identity, 20);
      run.stages.push_back(add_stage(std::move(stage)));
    }
    runs_.push_back(std::move(run));
  }
}

std::set<std::string> Plan::validate_components(const std::set<size_t>& cells) const {
  std::set<std::string> validated_digests, notes;
  std::vector<size_t> request_cells;
  Json requests;
  for (const size_t index : cells) {
    const PlannedCell& cell = cells_[index];
    if (!grid_.cells[index].members.empty() ||
        !validated_digests.insert(cell.components_digest).second)
      continue;
    request_cells.push_back(index);
    requests.push_back(
        ValidationRequest{cell.config, get_plugin_builds(grid_.cells[index].settings, registry_),
                          *cell.train_data->dataset, cell.config.corrupt, cell.initial_weights,
                          scores_initial_classifier(cell.config)});
  }
  if (requests.empty()) return notes;
  WorkerResponses result = call_worker("validate_components", requests, kValidationTimeout);
  if (!result.failure.empty())
    result.responses.push_back(
        {{"error", "creating the components failed: the worker " + result.failure}});
  for (size_t i = 0; i < result.responses.size(); ++i) {
    const Json& response = result.responses[i];
    const size_t index = request_cells[i];
    if (response.contains("note")) notes.insert(response["note"]);
    if (!response.contains("error")) continue;
    find_location(grid_.cells[index].node, response.value("key", ""))
        .fail("{}{}", response["error"].get<std::string>(),
              grid_.axes.empty()
                  ? ""
                  : " (for " + describe_run(index, cells_[index].config.seeds[0]) + ")");
  }
  return notes;
}

StageSpecification Plan::make_specification(const Stage& stage) const {
  const PlannedCell& cell = cells_[stage.cell];
  const CellConfig& config = cell.config;
  const bool is_training = stage.parents.empty();
  StageHeader header{
      stage.name, stage.seed, {}, (is_training ? cell.train_data : cell.test_data)->summary};
  for (const size_t parent : stage.parents) header.parents.push_back(stages_[parent].key);
  const std::vector<std::string>& test_classes = cell.test_data->dataset->classes;
  if (const auto& members = grid_.cells[stage.cell].members; !members.empty())
    return EnsembleStage{header, {std::from_range, std::views::values(members)}, test_classes};

  ModelStage model{header, config, {}, cell.initial_weights, *cell.train_data->dataset};
  if (is_training) {
    model.plugins = get_plugin_builds(model.config, registry_);
    return TrainStage{model};
  }
  const auto protocol = std::ranges::find(config.evaluate, stage.name, &ComponentConfig::name);
  const auto finetune_config = make_finetune_config(config, *protocol, registry_);
  model.plugins = get_evaluation_plugins(config, finetune_config, registry_);
  return EvaluationStage{model,        *protocol,      config.corrupt, config.get_test_data(),
                         test_classes, finetune_config};
}

void Plan::set_full_plan(const Plan& full_plan) { full_plan_cell_ids_ = full_plan.get_cell_ids(); }

std::vector<std::string> Plan::get_cell_ids() const {
  std::vector<std::string> ids = full_plan_cell_ids_;
  ids.append_range(std::views::transform(cells_, &PlannedCell::id));
  return ids;
}

Json Plan::make_record() const {
  Json cells = Json::array(), class_lists = Json::array();
  std::map<const Dataset*, size_t> class_list_indices;
  const auto get_class_list_index = [&](const SplitStatistics* data) {
    const Dataset& dataset = *data->dataset;
    const auto [entry, inserted] = class_list_indices.emplace(&dataset, class_lists.size());
    if (inserted)
      class_lists.push_back(
          {{"classes", dataset.classes}, {"source_classes", dataset.source_classes}});
    return entry->second;
  };
  for (size_t index = 0; index < cells_.size(); ++index) {
    Json params = flatten_settings(grid_.cells[index].settings);
    params.erase("seeds");
    cells.push_back({{"id", cells_[index].id},
                     {"labels", grid_.cells[index].labels},
                     {"params", std::move(params)},
                     {"classes",
                      {{"trained", get_class_list_index(cells_[index].train_data)},
                       {"tested", get_class_list_index(cells_[index].test_data)}}},
                     {"duplicates_kept", cells_[index].duplicates_kept}});
  }
  for (const Run& run : runs_) {
    Json stages;
    for (size_t i = 0; i < run.stages.size(); ++i) {
      const Stage& stage = stages_[run.stages[i]];
      const bool is_member_training = i < grid_.cells[run.cell].members.size();
      stages[is_member_training ? fmt::format("train.{}", i + 1) : stage.name] = stage.key;
    }
    cells[run.cell]["runs"].push_back(
        {{"id", run.id}, {"seed", run.seed}, {"stages", std::move(stages)}});
  }
  PluginBuilds plugins;
  for (const Declaration& component : registry_.get_declarations()) {
    if (!component.build.file.empty())
      plugins[component.kind + "." + component.name] = component.build;
  }
  return {{"experiment", grid_.name},
          {"axes", grid_.axes},
          {"ablate", grid_.ablated_axes},
          {"cells", std::move(cells)},
          {"class_lists", std::move(class_lists)},
          {"siblings", full_plan_cell_ids_},
          {"plugins", get_plugin_hashes(plugins)}};
}

std::string Plan::describe_run(size_t cell, int64_t seed) const {
  std::string text;
  for (const auto& [axis, label] : std::views::zip(grid_.axes, grid_.cells[cell].labels))
    text += fmt::format("{}={}, ", axis, label);
  return fmt::format("{}seed {}", text, seed);
}

}  // namespace skelbench
