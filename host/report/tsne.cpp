#include "report/tsne.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace skelbench {
namespace {

using Rows = std::vector<std::vector<float>>;

/// Returns the conditional probabilities p(j|i) for row `i`, from a Gaussian whose precision is
/// found by bisection to match `perplexity`.
std::vector<float> compute_conditional_probabilities(const Rows& rows, size_t i,
                                                     double perplexity) {
  std::vector<float> squared_distances(rows.size()), probabilities(rows.size());
  for (size_t j = 0; j < rows.size(); ++j) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t k = 0; k < rows[i].size(); ++k)
      sum += (rows[i][k] - rows[j][k]) * (rows[i][k] - rows[j][k]);
    squared_distances[j] = j == i ? 1e30F : sum;
  }
  const float min_squared_distance = std::ranges::min(squared_distances);
  double low = -25, high = 15, normalizer = 0;
  for (int iteration = 0; iteration < 16; ++iteration) {
    const double log_precision = (low + high) / 2, precision = std::exp(log_precision);
    double weighted_energy = 0;
    normalizer = 0;
    for (size_t j = 0; j < rows.size(); ++j) {
      const auto energy = static_cast<float>(
          std::min(precision * (squared_distances[j] - min_squared_distance), 40.0));
      normalizer += probabilities[j] = std::exp(-energy);
      weighted_energy += probabilities[j] * energy;
    }
    (std::log(normalizer) + weighted_energy / normalizer > std::log(perplexity) ? low : high) =
        log_precision;
  }
  for (float& probability : probabilities) probability /= static_cast<float>(normalizer);
  return probabilities;
}

}  // namespace

Points compute_tsne(const Rows& rows) {
  const size_t row_count = rows.size();
  if (row_count < 2) return Points(row_count);
  const auto size = static_cast<float>(row_count);
  Rows joint_probabilities;
  for (size_t i = 0; i < row_count; ++i)
    joint_probabilities.push_back(
        compute_conditional_probabilities(rows, i, std::clamp(size / 4.0, 1.0, 30.0)));
  for (size_t i = 0; i < row_count; ++i) {
    for (size_t j = 0; j < i; ++j)
      joint_probabilities[i][j] = joint_probabilities[j][i] =
          (joint_probabilities[i][j] + joint_probabilities[j][i]) / (2 * size);
  }

  Random random(Seed(0));
  std::vector<float> x(row_count), y(row_count);
  for (size_t i = 0; i < row_count; ++i) {
    x[i] = static_cast<float>(1e-2 * random.normal());
    y[i] = static_cast<float>(1e-2 * random.normal());
  }
  Points velocity(row_count), attraction(row_count), repulsion(row_count);
  for (int step = 0; step < 600; ++step) {
    double normalizer = 0;
    for (size_t i = 0; i < row_count; ++i) {
      float attraction_x = 0, attraction_y = 0, repulsion_x = 0, repulsion_y = 0,
            sum = -1;  // cancels the term j == i
#pragma omp simd reduction(+ : attraction_x, attraction_y, repulsion_x, repulsion_y, sum)
      for (size_t j = 0; j < row_count; ++j) {
        const float dx = x[i] - x[j], dy = y[i] - y[j], similarity = 1 / (1 + dx * dx + dy * dy);
        attraction_x += joint_probabilities[i][j] * similarity * dx;
        attraction_y += joint_probabilities[i][j] * similarity * dy;
        repulsion_x += similarity * similarity * dx;
        repulsion_y += similarity * similarity * dy;
        sum += similarity;
      }
      attraction[i] = {attraction_x, attraction_y};
      repulsion[i] = {repulsion_x, repulsion_y};
      normalizer += sum;
    }
    // Early exaggeration for the first 100 steps. The learning rate is the largest stable one.
    const double exaggeration = step < 100 ? 12 : 1, momentum = step < 100 ? 0.5 : 0.8,
                 learning_rate = size / exaggeration;
    for (size_t i = 0; i < row_count; ++i) {
      for (const size_t axis : {0, 1})
        velocity[i][axis] = momentum * velocity[i][axis] -
                            learning_rate * (exaggeration * attraction[i][axis] -
                                             repulsion[i][axis] / std::max(normalizer, 1e-9));
      x[i] += static_cast<float>(velocity[i][0]);
      y[i] += static_cast<float>(velocity[i][1]);
    }
  }
  Points points;
  for (size_t i = 0; i < row_count; ++i) points.push_back({x[i], y[i]});
  return points;
}

}  // namespace skelbench
