#pragma once

#include "report/render.hpp"
#include "store/scores.hpp"

namespace skelbench {

/// The leading axes of the rows and of the columns. "protocol" counts as an axis. The remaining
/// axes are appended, so a pivot never aggregates cells.
struct Pivot {
  std::vector<std::string> rows, columns;
  /// The heading of the column to sort by, best first. The metric's name selects the first score
  /// column.
  std::string sort;

  std::vector<std::string> list_named_axes() const {
    std::vector<std::string> named_axes = rows;
    named_axes.insert(named_axes.end(), columns.begin(), columns.end());
    return named_axes;
  }
};

/// Returns the number of distinct (data set, split) pairs among the cells that have a score.
size_t count_test_sets(const Scores& scores);

/// Returns a table of the mean ± sample standard deviation and the seed count for each cell and
/// protocol, with the counts of unscored seeds and any difference from the baseline.
Table make_table(const Scores& scores, Pivot pivot);

/// Returns `scores` as text in `format`. CSV and JSON have one numeric record per cell and
/// protocol, and ignore the rows and columns of `pivot`.
std::string render_scores(const Scores& scores, const Pivot& pivot, OutputFormat format);

}  // namespace skelbench
