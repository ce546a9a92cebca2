#pragma once

#include <cmath>

#include "algorithms/algorithms.hpp"

namespace skelbench::schedules::step {

inline double get_scale(const Json& options, int64_t step, int64_t /*warmup_steps*/,
                        int64_t total_steps) {
  const auto decay_count = std::ranges::count_if(options.at("at"), [&](const Json& milestone) {
    return step >= convert_to_steps(milestone, total_steps);
  });
  return std::pow(options.at("factor").get<double>(), decay_count);
}

inline const Registrar<Schedule> kSchedule(
    "step", {.summary = "Step decay of the learning rate",
             .options = {Option::real("at", {0.5, 0.75, 0.875}, 0, 1,
                                      "Milestones, as fractions of training"),
                         Option::real("factor", 0.1, 0, 1,
                                      "Multiplies the learning rate at each milestone")},
             .get_scale = get_scale});

}  // namespace skelbench::schedules::step
