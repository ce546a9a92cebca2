#pragma once

#include "config/slurm_config.hpp"
#include "registry/plugin_registry.hpp"
#include "yaml/reader.hpp"

namespace skelbench {

/// The limit on an experiment's runs, and on its matrix's combinations.
inline constexpr size_t kMaxRuns = 100'000;

/// Limits the bytes of settings that are copied into a grid's cells. Each cell raises the limit by
/// more than a typical cell uses, so only a grid that multiplies large values exceeds it.
class GridBudget {
 public:
  /// Both functions throw InputError at `location` if the grid now exceeds its run or byte limit.
  void add_cell(size_t run_count, const SourceLocation& location);
  void add_copy(size_t bytes, const SourceLocation& location);

 private:
  size_t cell_count_ = 0, run_count_ = 0, copied_bytes_ = 0;
};

struct Cell {
  /// The cell's label on each axis, in the order of Grid::axes.
  std::vector<std::string> labels;
  /// The resolved settings, convertible to CellConfig. For an ensemble, only the settings that all
  /// members share.
  Json settings;
  /// The unresolved settings, which have source locations.
  Node node;
  /// Each ensemble member's index in Grid::cells and its weight. Empty unless the cell is an
  /// ensemble.
  std::vector<std::pair<size_t, double>> members;
};

struct Grid {
  std::string name;
  std::vector<std::string> axes;
  std::vector<Cell> cells;
  SlurmConfig slurm;
  /// The axes that an override restricted to one label.
  std::vector<std::string> overridden_axes;
  /// The axes of `ablate`. In `axes`, they are listed after the axes of `matrix`.
  std::vector<std::string> ablated_axes;
  /// The unresolved section `slurm`, which has source locations.
  Node slurm_node;
};

/// Reads an experiment and expands its matrix, ablate, exclude, include and ensembles. Throws
/// InputError.
Grid load_grid(const fs::path& file, const std::vector<Override>& overrides,
               const PluginRegistry& registry);

/// Calls `action`. Converts a SettingError to an InputError that starts with the location of its
/// key in `settings`.
template <class Action>
decltype(auto) call_with_setting_location(const Node& settings, const Action& action) {
  try {
    return action();
  } catch (const SettingError& error) {
    find_location(settings, error.key()).fail("{}", error.what());
  }
}

}  // namespace skelbench
