#include "report/statistics.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <numeric>
#include <ranges>

namespace skelbench {

Summary::Summary(const std::vector<double>& values)
    : count(values.size()),
      mean(std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(count)) {
  double squared_error_sum = 0;
  for (const double value : values) squared_error_sum += (value - mean) * (value - mean);
  if (count > 1) standard_deviation = std::sqrt(squared_error_sum / static_cast<double>(count - 1));
}

Summary::Summary(const SeedScores& seed_scores)
    : Summary(seed_scores.values | std::views::values | std::ranges::to<std::vector>()) {}

std::optional<double> Summary::compute_confidence_margin() const {
  if (!standard_deviation) return std::nullopt;
  const boost::math::students_t distribution(static_cast<double>(count - 1));
  return quantile(distribution, 0.975) * *standard_deviation /
         std::sqrt(static_cast<double>(count));
}

double get_sort_key(const std::string& metric, const SeedScores* seed_scores) {
  if (seed_scores == nullptr || seed_scores->values.empty()) return -HUGE_VAL;
  return Summary(*seed_scores).mean *
         (metric == "parameters" || metric == "multiply_adds" ? -1 : 1);
}

}  // namespace skelbench
