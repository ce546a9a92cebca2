#include "runner/history.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "experiment/resolve.hpp"
#include "store/plan_record.hpp"

namespace skelbench {
namespace {

/// Returns the ModelStage fields of `specification`. For an ensemble, the plugins and initial
/// weights are empty.
ModelStage get_common_fields(const StageSpecification& specification) {
  return std::visit([](const auto& stage) { return ModelStage{stage}; }, specification);
}

Json get_flat_settings(const StageSpecification& specification) {
  if (std::holds_alternative<EnsembleStage>(specification)) return Json::object();
  Json settings = get_common_fields(specification).config;
  if (const auto* evaluation = std::get_if<EvaluationStage>(&specification)) {
    settings["evaluate"] = std::vector{evaluation->protocol};
    settings["corrupt"] = evaluation->corruptions;
  }
  settings["data"].erase("path");
  return flatten_settings(settings);
}

/// Returns a description of the first input that differs between `previous` and `current`.
const char* describe_input_change(const ModelStage& previous, const ModelStage& current) {
  // skelbench 0.2 recorded no digests for ensembles.
  if (const SplitSummary& split = previous.split_summary; !split.digest.empty()) {
    if (split.digest != current.split_summary.digest) return "the data changed";
    if (split.split_digest != current.split_summary.split_digest) return "the split changed";
  }
  if (previous.initial_weights && current.initial_weights &&
      previous.initial_weights->digest != current.initial_weights->digest)
    return "model.weights changed";
  return previous.parents != current.parents ? "its input stages changed" : "skelbench changed";
}

/// Returns a description of the differences between the specifications `previous` and `current`.
std::string describe_changes(const Plan& plan, const StageSpecification& previous,
                             const StageSpecification& current) {
  std::vector<std::string> changes;
  const Json old_builds = plan.get_plugin_hashes(get_stage_plugins(previous)),
             builds = plan.get_plugin_hashes(get_stage_plugins(current));
  for (const auto& [name, hash] : builds.items()) {
    if (old_builds.value(name, hash) != hash)
      changes.push_back("the plugin " + name.substr(name.find('.') + 1) + " changed");
  }
  const Json old_settings = get_flat_settings(previous), settings = get_flat_settings(current);
  for (const auto& [key, value] : settings.items()) {
    if (old_settings.value(key, value) != value)
      changes.push_back(key + " was " + format_value(old_settings[key]));
  }
  if (changes.empty())
    return describe_input_change(get_common_fields(previous), get_common_fields(current));
  constexpr size_t kMaxListedChanges = 3;
  if (changes.size() > kMaxListedChanges) {
    changes.resize(kMaxListedChanges);
    changes.emplace_back("...");
  }
  return fmt::to_string(fmt::join(changes, ", "));
}

}  // namespace

void explain_changes(const Plan& plan, const ResultsDirectory& results,
                     std::vector<std::string>& reasons) {
  const std::vector<fs::path> plans = results.list_experiment_plans(plan.get_grid().name);
  if (plans.empty() || std::ranges::count(reasons, "new") == 0) return;
  std::map<std::tuple<std::vector<std::string>, int64_t, std::string>, std::string> earlier_keys;
  for (const CellRecord& cell : read_plan(plans.back()).cells) {
    for (const RunRecord& run : cell.runs) {
      for (const auto& [name, key] : run.stages) earlier_keys[{cell.labels, run.seed, name}] = key;
    }
  }
  for (size_t index = 0; index < reasons.size(); ++index) {
    const Stage& stage = plan.get_stages()[index];
    const auto earlier =
        earlier_keys.find({plan.get_grid().cells[stage.cell].labels, stage.seed, stage.name});
    if (reasons[index] != "new" || earlier == earlier_keys.end()) continue;
    const fs::path file = results.get_stage(earlier->second).get_specification_file();
    if (earlier->second == stage.key || !fs::exists(file)) continue;
    try {
      reasons[index] =
          describe_changes(plan, read_stage_specification(file), plan.make_specification(stage));
    } catch (const std::exception&) {
      reasons[index] = "the stage.json of its earlier version is corrupt";
    }
  }
}

Plan::EquivalentBuilds find_equivalent_builds(const ResultsDirectory& results,
                                              const PluginRegistry& registry,
                                              const std::string& experiment,
                                              const std::vector<std::string>& accepted_plugins) {
  Plan::EquivalentBuilds equivalent_builds = read_json_object(results.get_equivalent_builds_file());
  const std::vector<Declaration> components = registry.get_declarations();
  for (const std::string& name : accepted_plugins) {
    std::vector<fs::path> plans = results.list_experiment_plans(experiment);
    if (name == "all" && !plans.empty()) plans = {plans.back()};
    bool is_found = name == "all";
    for (const fs::path& file : plans | std::views::reverse) {
      const Json builds = read_plan(file).plugins;
      for (const Declaration& plugin : components) {
        if (plugin.build.file.empty() || (name != "all" && plugin.name != name)) continue;
        const std::string previous_hash =
            builds.value(plugin.kind + "." + plugin.name, plugin.build.hash);
        if (previous_hash != plugin.build.hash)
          equivalent_builds.emplace(plugin.build.hash, previous_hash);
        is_found |= equivalent_builds.contains(plugin.build.hash);
      }
      if (is_found) break;
    }
    if (!is_found) {
      throw InputError(
          "--accept-rebuilt {}: {} has not run with an earlier build of a plugin with that name",
          name, experiment);
    }
  }
  return equivalent_builds;
}

}  // namespace skelbench
