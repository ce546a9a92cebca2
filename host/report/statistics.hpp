#pragma once

#include <optional>

#include "store/scores.hpp"

namespace skelbench {

/// Statistics of a non-empty sample.
struct Summary {
  explicit Summary(const std::vector<double>& values);
  explicit Summary(const SeedScores& seed_scores);

  size_t count;
  double mean;
  /// The sample standard deviation; nullopt for a single value.
  std::optional<double> standard_deviation;

  /// Returns the half-width of the mean's 95% confidence interval, from Student's t-distribution.
  std::optional<double> compute_confidence_margin() const;
};

/// Returns a sort key for which higher is better: the mean of `seed_scores`, negated if `metric` is
/// a model size. Returns -infinity if there is no score.
double get_sort_key(const std::string& metric, const SeedScores* seed_scores);

}  // namespace skelbench
