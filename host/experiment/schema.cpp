#include "experiment/schema.hpp"

#include "algorithms/algorithms.hpp"
#include "data/formats.hpp"
#include "data/preprocessor.hpp"
#include "data/split.hpp"

namespace skelbench {
namespace {

/// Returns a section with the settings that `data` and `transfer` share: the source and the split.
Section make_dataset_section(std::string name) {
  Section section{std::move(name),
                  {{"format", "format", "synthetic", "The file format of the dataset"},
                   {"split", "split", "auto", "Assigns clips to training and testing"}},
                  get_source_options()};
  std::ranges::copy(get_split_options(), std::back_inserter(section.options));
  return section;
}

Section make_data_section() {
  Section data = make_dataset_section("data");
  std::ranges::copy(get_preprocessing_options(), std::back_inserter(data.options));
  return data;
}

Section make_transfer_section() {
  Section transfer = make_dataset_section("transfer");
  transfer.is_optional = true;
  return transfer;
}

Section make_model_section() {
  Option weights = Option::path("weights", "A checkpoint file, or the id of a run, to start from");
  weights.type = Option::Type::kPathOrRun;
  return {"model",
          {{"view_selector", "view_selector", "none", "Transforms a clip into the encoder's input"},
           {"encoder", "encoder", "shift_gcn", "The network whose features are learned"}},
          {weights}};
}

Section make_train_section() {
  return {
      "train",
      {{"objective", "objective", "global_local", "The training objective"},
       {"augment", "augmentation", Json::array({"temporal_subgraph"}),
        "Augmentations, applied in order to each view"},
       {"partitions", "partitioner", Json::array({"temporal"}),
        "Partitioners; each splits a clip into parts for the objective"},
       {"combiner", "combiner", "uncertainty", "Combines the objective's losses into one"},
       {"optimizer", "optimizer", "sgd", "How the weights are updated"},
       {"schedule", "schedule", "step", "The learning rate schedule"}},
      {Option::choice(
           "positives", {"cameras", "augmentations"},
           "Source of positive pairs: different cameras of a take, or augmentations of one clip"),
       Option::integer("views", 2, 2, 64, "Views drawn from each take"),
       Option::integer("epochs", 40, 0, 1e5, "Passes over the data; 0 is the untrained baseline"),
       Option::integer("batch", 16, 1, 65536,
                       "Batch size in takes, or in clips if the objective uses no views"),
       Option::real("average", 0.0, 0, 1,
                    "Average the weights and normalization statistics over this final fraction of "
                    "the steps"),
       Option::choice("precision", {"fp32", "bf16"},
                      "Floating-point precision of the encoder's arithmetic; weights stay fp32"),
       Option::real("divergence", 100.0, 2, {},
                    "A run has diverged once its loss is this many times max(1, first loss)")}};
}

}  // namespace

const Section& get_schema() {
  static const Section root{
      "",
      {{"evaluate", "protocol", Json::array({"linear"}),
        "Protocols that evaluate the trained encoder"},
       {"corrupt", "augmentation", Json::array(),
        "Corruptions, applied to the test clips before preprocessing"}},
      {Option::integer("seeds", Json::array({0}), 0, 1e15,
                       "Random seeds; each cell runs once per seed"),
       Option::text("preset", "", "Name of the preset to apply, from the experiment's YAML files")},
      {make_data_section(), make_model_section(), make_train_section(), make_transfer_section()}};
  return root;
}

const Section& get_slurm_schema() {
  static const Section section{
      "slurm",
      {},
      {Option::text("partition", "",
                    "Value of sbatch --partition; empty uses the cluster's default"),
       Option::text("account", "", "Value of sbatch --account"),
       Option::text("qos", "", "Value of sbatch --qos"),
       Option::text("constraint", "", "Value of sbatch --constraint"),
       Option::text("time", "",
                    "Value of sbatch --time; a task that exceeds the limit is requeued"),
       Option::text("mem", "", "Value of sbatch --mem, such as 32G"),
       Option::integer("cpus", 1, 1, 4096, "Number of CPU cores and threads per task"),
       Option::text("gpus", "", "GPU request per task, as 1 or TYPE:1; selects the cuda device"),
       Option::integer("at_once", 0, 0, 1e6,
                       "Maximum concurrent tasks of an array; 0 is unlimited"),
       Option::integer("warning", 120, 1, 65535,
                       "Seconds before the time limit at which a task saves a checkpoint"),
       Option::text("options", Json::array(),
                    "Additional arguments for sbatch, such as --nice=10")}};
  return section;
}

const std::vector<std::string>& get_grid_keys() {
  static const std::vector<std::string> keys{"name",    "extends", "presets",   "matrix", "ablate",
                                             "exclude", "include", "ensembles", "slurm"};
  return keys;
}

Node get_default_settings(const Section& section) {
  Node node{.kind = Node::Kind::kMap};
  for (const Section& subsection : section.sections) {
    node.set_entry(subsection.name, subsection.is_optional ? Node{.kind = Node::Kind::kMap}
                                                           : get_default_settings(subsection));
  }
  for (const ComponentSetting& setting : section.components) {
    Node value{.kind = Node::Kind::kList};
    for (const Json& name : setting.default_value) value.children.push_back(Node::scalar(name, {}));
    node.set_entry(setting.name, setting.default_value.is_array() ? value : value.children[0]);
  }
  return node;
}

PluginRegistry create_registry(const std::vector<std::string>& directories) {
  PluginRegistry registry = PluginRegistry::scan(directories);
  for (const DataFormat& format : get_formats()) registry.add(format.declaration);
  for (const auto& group : {get_split_declarations(), get_algorithm_declarations()}) {
    for (const Declaration& declaration : group) registry.add(declaration);
  }
  return registry;
}

}  // namespace skelbench
