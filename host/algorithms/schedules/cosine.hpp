#pragma once

#include <cmath>
#include <numbers>

#include "algorithms/algorithms.hpp"

namespace skelbench::schedules::cosine {

inline double get_scale(const Json& /*options*/, int64_t step, int64_t warmup_steps,
                        int64_t total_steps) {
  return (1 + std::cos(std::numbers::pi * static_cast<double>(step - warmup_steps) /
                       static_cast<double>(total_steps - warmup_steps))) /
         2;
}

inline const Registrar<Schedule> kSchedule("cosine",
                                           {.summary = "Cosine decay of the learning rate to 0",
                                            .get_scale = get_scale});

}  // namespace skelbench::schedules::cosine
