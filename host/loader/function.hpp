#pragma once

#include "loader/call.hpp"

namespace skelbench {

/// Runs a plugin's custom forward function on raw buffers, and registers its backward function with
/// autograd.
at::Tensor apply_function(Call& call, const sb_function& function, at::TensorList inputs,
                          at::IntArrayRef shape);

}  // namespace skelbench
