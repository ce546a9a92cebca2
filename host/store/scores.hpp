// The queries behind the commands `table`, `report` and `status`.
#pragma once

#include <map>

#include "store/database.hpp"

namespace skelbench {

/// One protocol's scores over a cell's seeds.
struct SeedScores {
  /// Maps each seed to its score.
  std::map<int64_t, double> values;
  /// The number of seeds without a value, by status name.
  std::map<std::string, int> missing_counts;
  /// The score minus the baseline cell's score, for each seed scored in both cells; empty without
  /// --baseline.
  std::vector<double> differences;
};

struct CellScores {
  /// The cell's label on each of Scores::axes.
  std::vector<std::string> labels;
  /// Maps protocol names to scores. A cell with no evaluation has only the empty entry "train".
  std::map<std::string, SeedScores> protocol_scores;
  /// `has_leaks`: the training set contains duplicates of test clips. `is_validation`: the cell is
  /// scored on a validation split instead of the test split.
  bool is_synthetic = false, has_leaks = false, is_validation = false;
  /// The cell's id in the table cell_rows or, after --average, the ids of all averaged cells.
  std::vector<int64_t> row_ids;
  /// Identifies the data set and the split that the cell was scored on; see read_test_sets().
  std::string test_set;

  /// Scores are ranked only among cells with the same ranking group.
  using RankingGroup = std::tuple<std::string_view, bool, bool>;
  RankingGroup get_ranking_group() const { return {test_set, has_leaks, is_validation}; }
};

struct Scores {
  std::string metric;
  std::vector<std::string> axes;
  std::vector<CellScores> cells;
  /// The number of cells that were omitted because only earlier plans contain them.
  size_t omitted_cell_count = 0;
  /// Whether --baseline was given.
  bool has_baseline = false;
  /// The axes that --average removed.
  std::vector<std::string> averaged_axes;
  /// The name of each experiment's latest plan.
  std::vector<std::string> plan_names;
  /// Message naming the baseline cells that `--baseline first` selected; empty unless there are
  /// several axes.
  std::string baseline_note;
};

/// Returns the experiments that match the glob patterns in `names`. Throws InputError if a pattern
/// has no match.
std::vector<std::string> find_experiments(Database& database,
                                          const std::vector<std::string>& names);

/// Returns the values of `metric` for the cells of the latest plan of each of `experiments`,
/// including the seeds of earlier plans. `include_all_plans` adds the cells of earlier plans, and
/// an axis for each setting that differs. If `cell_ids` is non-null, reads those cells instead of
/// the latest plan's.
Scores read_scores(Database& database, const std::vector<std::string>& experiments,
                   const std::string& metric, bool include_all_plans, const Json& cell_ids = {});

/// Returns each cell's label on the axis `key` or, if there is no such axis, its value of the
/// setting `key`. Throws InputError if no cell has either.
std::vector<std::string> read_labels(Database& database, const Scores& scores,
                                     const std::string& key);

/// Adds the setting `key` to `scores` as an axis, unless that axis exists. Throws InputError if no
/// cell has the setting.
void add_axis(Database& database, Scores& scores, const std::string& key);

/// Returns one row per experiment, with the runs of its latest plan counted by status.
ResultSet read_overview(Database& database);

/// Returns one row per run of the latest plan of `experiment`.
ResultSet read_runs(Database& database, const std::string& experiment);

}  // namespace skelbench
