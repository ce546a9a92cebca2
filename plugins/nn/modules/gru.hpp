#pragma once

#include <torch/nn/module.h>

#include <cmath>

#include "nn/ops/gru.hpp"

namespace skelbench::nn {

/// Stacked gated recurrent units, with PyTorch's parameter names and initialization.
struct Gru : torch::nn::Module {
  Gru(int64_t in, int64_t width, int64_t depth, bool bidirectional, double dropout = 0)
      : width(width), depth(depth), bidirectional(bidirectional), dropout(dropout) {
    const double bound = 1 / std::sqrt(static_cast<double>(width));
    const int directions = bidirectional ? 2 : 1;
    for (int64_t layer = 0; layer < depth; ++layer) {
      for (int direction = 0; direction < directions; ++direction) {
        const std::string suffix = std::to_string(layer) + (direction == 1 ? "_reverse" : "");
        const auto add_weight = [&](const char* name, at::IntArrayRef shape) {
          weights.push_back(
              register_parameter(name + suffix, at::empty(shape).uniform_(-bound, bound)));
        };
        add_weight("weight_ih_l", {3 * width, layer == 0 ? in : directions * width});
        add_weight("weight_hh_l", {3 * width, width});
        add_weight("bias_ih_l", {3 * width});
        add_weight("bias_hh_l", {3 * width});
      }
    }
  }

  /// Maps `x` [batch, frames, in] to [batch, frames, directions · width]. `initial_state` is
  /// [batch, width], and defaults to zeros.
  at::Tensor forward(const at::Tensor& x, const at::Tensor& initial_state = {},
                     const BackendOptions& options = {}) const {
    const at::Tensor state =
        initial_state.defined() ? initial_state : x.new_zeros({x.size(0), width});
    return dispatch(ops::Gru{weights, state, depth, bidirectional, dropout, is_training()}, x,
                    options);
  }

  int64_t width, depth;
  bool bidirectional;
  double dropout;
  std::vector<at::Tensor> weights;
};

}  // namespace skelbench::nn
