#pragma once

#include <unordered_map>

#include "experiment/dataset_catalog.hpp"
#include "experiment/grid.hpp"
#include "lineage/lineage.hpp"

namespace skelbench {

/// A training, an evaluation of a training, or an ensemble of evaluations. `key` is a digest of all
/// that determines its result, so cells and experiments that need the same stage share it.
struct Stage {
  std::string key;
  /// "train", or the protocol's name.
  std::string name;
  /// The stages whose outputs this stage reads, as indices into Plan::get_stages().
  std::vector<size_t> parents;
  /// The index of the first cell that needs this stage.
  size_t cell;
  int64_t seed;
};

struct Run {
  std::string id;
  size_t cell;
  int64_t seed;
  /// Indices into Plan::get_stages(). The training stage is first; an ensemble's run starts with
  /// one training stage per member.
  std::vector<size_t> stages;
};

/// A grid that has been validated against its data and expanded into runs and stages. It no longer
/// depends on the YAML files.
class Plan {
 public:
  /// Maps a run id to its weights file.
  using FindWeights = std::function<fs::path(const std::string&)>;

  /// Maps a plugin's hash to the hash of an earlier, equivalent build. Stage keys use the earlier
  /// hash.
  using EquivalentBuilds = std::map<std::string, std::string>;

  /// Opens each cell's data. Throws InputError for an invalid combination of settings and data.
  Plan(Grid grid, const PluginRegistry& registry, FindWeights find_weights = {},
       EquivalentBuilds equivalent_builds = {});

  const Grid& get_grid() const { return grid_; }
  const PluginRegistry& get_registry() const { return registry_; }
  const std::vector<Run>& get_runs() const { return runs_; }
  /// Returns all stages, in topological order.
  const std::vector<Stage>& get_stages() const { return stages_; }
  /// Returns messages for the user about the data, such as the number of skipped clips.
  const std::set<std::string>& get_notes() const { return datasets_.notes; }

  /// Creates the components of `cells` in a worker process, and returns messages for the user.
  /// Throws InputError if a component rejects its setup or crashes.
  std::set<std::string> validate_components(const std::set<size_t>& cells) const;

  StageSpecification make_specification(const Stage& stage) const;

  /// Records that this plan is a subset of `full_plan`, so that the other cells of `full_plan`
  /// still count as part of the experiment's latest plan.
  void set_full_plan(const Plan& full_plan);

  /// Returns the cell ids of this plan and of the plan passed to set_full_plan(), if any. An id may
  /// occur twice.
  std::vector<std::string> get_cell_ids() const;

  /// Returns the JSON content of the plan's file in the results directory.
  Json make_record() const;

  /// Returns the hash that represents each of `plugins` in stage keys.
  Json get_plugin_hashes(const PluginBuilds& plugins) const;

  /// Formats the axis labels of `cell` and `seed`, as in "loss=global, seed 0".
  std::string describe_run(size_t cell, int64_t seed) const;

 private:
  struct PlannedCell {
    /// Unique among all versions of the experiment's cells.
    std::string id;
    /// Settings that the objective ignores are normalized. Not set for an ensemble.
    CellConfig config;
    /// Equal for cells whose components are created with the same arguments.
    std::string components_digest;
    std::optional<WeightsFile> initial_weights;
    const SplitStatistics *train_data = nullptr, *test_data = nullptr;
    size_t duplicates_kept = 0;
    /// The cell's runs are contiguous in `runs_`, from this index.
    size_t first_run = 0;
  };

  /// Both functions throw SettingError if the settings of `cell` are invalid for its data.
  void load_data(PlannedCell& cell, const Json& settings);
  void load_initial_weights(PlannedCell& cell);

  void add_runs(size_t cell_index);
  void add_ensemble_runs(size_t cell_index);
  /// Returns the index of the stage with the key `stage.key`. Appends `stage` if there is none.
  size_t add_stage(Stage stage);

  Grid grid_;
  const PluginRegistry& registry_;
  FindWeights find_weights_;
  EquivalentBuilds equivalent_builds_;
  DatasetCatalog datasets_;
  /// Each initial weights file and its lineage, keyed by the value of model.weights.
  std::map<std::string, std::pair<WeightsFile, Lineage>> weights_;
  /// Cached counts of leaked clips (test clips that were also trained on), keyed by the training
  /// data or weights file, and the test data.
  std::map<std::pair<const SplitStatistics*, const SplitStatistics*>, size_t> transfer_leaks_;
  std::map<std::pair<std::string, const SplitStatistics*>, size_t> weights_leaks_;
  std::vector<PlannedCell> cells_;
  std::vector<Stage> stages_;
  std::unordered_map<std::string, size_t> stage_indices_;
  std::vector<Run> runs_;
  std::vector<std::string> full_plan_cell_ids_;
};

}  // namespace skelbench
