// Implements --baseline: selects each cell's baseline cell, and computes the differences per seed.
#pragma once

#include "store/scores.hpp"

namespace skelbench {

/// A condition that a baseline cell's label on one axis must satisfy.
struct AxisLabelPredicate {
  /// An index into Scores::axes.
  size_t axis;
  std::function<bool(const std::string&)> matches;
};

/// Compares each cell of `scores` with the cell that matches `labels` and has the same labels on
/// all other axes. Throws InputError if no cell matches `labels`.
void compare_with_matching_cell(Scores& scores, const std::vector<AxisLabelPredicate>& labels);

/// Compares each cell of `scores` with the first cell. If the experiment has both `matrix` and
/// `ablate`, uses the first cell with the same labels on the `matrix` axes.
void compare_with_first(Scores& scores, const ResultsDirectory& results);

}  // namespace skelbench
