#include "cli/model_options.hpp"

#include "algorithms/algorithms.hpp"
#include "base/text.hpp"
#include "experiment/grid.hpp"
#include "experiment/resolve.hpp"
#include "runner/plugin_archive.hpp"
#include "store/runs.hpp"

namespace skelbench {

ModelOptions::ModelOptions(CommandLine& command_line) : command_line_(command_line) {
  command_line.add_option("run", "RUN", run_, "the model of this run")
      .add_option("model", "FILE", model_file_,
                  "or the one in a YAML file with data and model sections")
      .add_option("device", "D", device_, "cpu (the default) or cuda[:N]")
      .add_option("threads", "N", thread_count_, "threads to use (default: the core count)")
      .add_option("accept-rebuilt", "NAME", accepted_plugins_,
                  "use this plugin's current build, not the one that trained the run")
      .add_set_option();
}

std::vector<TrainedModel> ModelOptions::load_classifiers(const std::string& protocol) const {
  const std::vector<std::string> protocols = get_classifying_protocols();
  if (!protocol.empty() && !std::ranges::contains(protocols, protocol)) {
    throw InputError("--protocol {} has no classifier{}", protocol,
                     format_suggestion(protocol, protocols));
  }
  std::vector<TrainedModel> models;
  const std::function<void(const std::string&, const std::string&, double)> add_run =
      [&](const std::string& run, const std::string& run_protocol, double weight) {
        const std::optional<Ensemble> ensemble =
            run.empty()
                ? std::nullopt
                : find_ensemble(command_line_.open_results(), command_line_.get_results_directory(),
                                run, run_protocol.empty() ? protocols : std::vector{run_protocol});
        if (!ensemble) {
          models.emplace_back(load_model(run, run_protocol)).ensemble_weight = weight;
          return;
        }
        for (const auto& [member, member_weight] : ensemble->members)
          add_run(member, ensemble->protocol, weight * member_weight);
      };
  add_run(run_, protocol, 1);
  return models;
}

TrainedModel ModelOptions::load_model(const std::string& run,
                                      const std::optional<std::string>& protocol) const {
  if (run.empty() == model_file_.empty())
    throw InputError("name the model with either --run or --model");
  if (!run.empty() && !command_line_.get_overrides().empty())
    throw InputError("--set requires --model, and cannot be combined with --run");
  if (thread_count_ < 0) throw InputError("--threads cannot be negative");
  PluginRegistry registry = create_registry(command_line_.get_plugin_directories());
  TrainedModel model =
      run.empty() ? read_file_model(registry) : read_run_model(run, protocol, registry);
  // Inference needs only the backbone and a classifier, so the other plugins need not be available.
  TrainConfig& train = model.config.train;
  const ComponentConfig objective = train.objective;
  set_supervised_objective(train, registry);
  if (run.empty() ? registry.find("objective", objective.name).classifies
                  : protocol && model.probe_file.empty())
    train.objective = objective;
  train.augment.clear();
  model.config = add_component_defaults(model.config, registry);
  model.plugins = get_plugin_builds(model.config, registry);
  return model;
}

TrainedModel ModelOptions::read_run_model(const std::string& run,
                                          const std::optional<std::string>& protocol,
                                          PluginRegistry& registry) const {
  Database database = command_line_.open_results();
  const ResultsDirectory results = command_line_.get_results_directory();
  const auto stages = find_finished_stages(database, run);
  const auto read_stage = [&](const std::string& name) {
    return read_stage_specification(results.get_stage(stages.at(name)).get_specification_file());
  };
  // Not a designated initializer: if one throws, GCC 16.2 destroys the members of an earlier,
  // brace-initialized nested aggregate (here `config`) twice.
  TrainedModel model;
  model.weights_file = command_line_.find_weights_file(run);
  const auto training = std::get<TrainStage>(read_stage("train"));
  model.config = training.config;
  DatasetSchema& schema = model.schema.emplace(training.train_schema);
  const auto set_classes = [&](const Json& class_list) {
    class_list.at("classes").get_to(schema.classes);
    class_list.at("source_classes").get_to(schema.source_classes);
  };
  const std::optional<ClassNames> class_names = find_class_names(database, run);
  if (class_names) {
    set_classes(class_names->trained);
    model.config.data.classes = class_names->is_from_settings ? schema.classes : Arguments();
  }

  const auto select_build = [&](const std::string& kind,
                                const std::string& name) -> const Declaration& {
    if (!std::ranges::contains(accepted_plugins_, name))
      select_trained_build(kind, name, training.plugins.at(kind + "." + name), results, registry);
    return registry.find(kind, name);
  };
  select_build("view_selector", model.config.model.view_selector.name);
  select_build("encoder", model.config.model.encoder.name);
  if (!protocol) return model;

  for (const std::string& name : get_classifying_protocols()) {
    if (!protocol->empty() && name != *protocol) continue;
    const ClassifierSource source = get_protocol(name).classifier;
    if (source == ClassifierSource::kObjective) {
      if (select_build("objective", model.config.train.objective.name).classifies) return model;
      continue;
    }
    if (!stages.contains(name)) continue;
    if (source == ClassifierSource::kLinearProbe) {
      const StageDirectory directory = results.get_stage(stages.at(name));
      directory.verify_files();
      model.probe_file = directory.get_outputs_file();
    } else {
      model.weights_file = command_line_.find_weights_file(run, name);
    }
    const auto evaluation = std::get<EvaluationStage>(read_stage(name));
    model.config.train = evaluation.finetune_config.value_or(model.config.train);
    schema.classes = evaluation.test_classes;
    if (class_names) set_classes(class_names->tested);
    return model;
  }
  throw InputError(
      "the run {} has no classifier{}; add linear or ridge to its evaluate, and run it again", run,
      protocol->empty() ? "" : " from " + *protocol);
}

TrainedModel ModelOptions::read_file_model(const PluginRegistry& registry) const {
  std::vector<Override> overrides = command_line_.get_overrides();
  overrides.emplace_back("name=model");
  const Grid grid = load_grid(model_file_, overrides, registry);
  if (grid.cells.size() > 1)
    throw InputError("{}: it describes {} models; choose one with --set", model_file_,
                     grid.cells.size());
  const PipelineConfig config = grid.cells[0].settings;
  const std::string& weights = config.model.weights;
  if (weights.empty())
    throw InputError("{}: name a checkpoint with --set model.weights=FILE", model_file_);
  return {.config = config,
          .weights_file = weights.starts_with('/') ? fs::path(weights)
                                                   : command_line_.find_weights_file(weights)};
}

}  // namespace skelbench
