#pragma once

#include "training/model.hpp"

namespace skelbench {

/// Counts the multiply-adds of the matmuls, convolutions, attention and recurrent layers that
/// `compute` calls on this thread.
int64_t count_multiply_adds(const std::function<void()>& compute);

/// Returns the encoder's "backend" and "precision", as observed on one clip. The precision is fp32
/// if the device or the backend lacks bf16, or the encoder ignores autocast, whatever
/// train.precision requests.
Json detect_backend_and_precision(const StageContext& context, const Model& model);

/// Returns "parameters" and "multiply_adds" (per clip), summed over the view selector, the encoder
/// and the objective's classifier if it has one.
Json measure_cost(const StageContext& context, const Model& model);

}  // namespace skelbench
