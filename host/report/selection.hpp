// Selects the cells that a table or a report shows, and their baseline cells.
#pragma once

#include "store/scores.hpp"

namespace skelbench {

struct Selection {
  std::string metric = "top1";
  bool include_all_plans = false;
  /// The values of --where: KEY=VALUE, or the same with !=, <, <=, > or >=. KEY is an axis, a
  /// setting, "protocol" or the metric.
  std::vector<std::string> filters;
  /// The values of --baseline: "first", or AXIS=LABEL to select the baseline among the cells whose
  /// other labels are equal.
  std::vector<std::string> baseline;
  /// The axes to average over for each seed, such as the folds of a cross-validation.
  std::vector<std::string> averaged_axes;
};

/// Reads the scores of `experiments` and applies `selection`. Adds each setting in `requested_axes`
/// as an axis. Throws InputError for an invalid selection.
Scores select_scores(Database& database, const ResultsDirectory& results,
                     const std::vector<std::string>& experiments, const Selection& selection,
                     const std::vector<std::string>& requested_axes);

}  // namespace skelbench
