#pragma once

#include <ATen/ATen.h>

#include "nn/backends/dispatch.hpp"

namespace skelbench::nn::ops {

/// A stacked GRU that maps [batch, frames, in] to [batch, frames, directions · width].
struct Gru {
  /// For each layer and direction: the weights of the input and of the state, then their biases.
  at::TensorList weights;
  /// The initial hidden state [batch, width], shared by every layer and direction.
  at::Tensor initial_state;
  int64_t depth;
  bool bidirectional;
  double dropout;
  bool training;

  at::Tensor run_reference(const at::Tensor& x) const {
    // Under autocast cuDNN would compute in fp16, where small gradients underflow.
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastCUDA);
    return std::get<0>(at::gru(x, initial_state.repeat({std::ssize(weights) / 4, 1, 1}), weights,
                               /*has_biases=*/true, depth, dropout, training, bidirectional,
                               /*batch_first=*/true));
  }
};

}  // namespace skelbench::nn::ops

#ifdef SKELBENCH_OPERATOR_TESTS
#include "nn/ops/test_case.hpp"

namespace skelbench::nn::test {

inline Case make_gru_case(ValueShape shape, int64_t width, int64_t depth, bool bidirectional) {
  return {"Gru: width " + std::to_string(width), shape, [=](Context& context, const at::Tensor& x) {
            const int64_t directions = bidirectional ? 2 : 1;
            std::vector<at::Tensor> weights;
            for (int64_t i = 0; i < depth * directions; ++i) {
              const std::string index = std::to_string(i);
              const int64_t in = i < directions ? x.size(3) : directions * width;
              weights.push_back(context.get_parameter("weight_ih" + index, {3 * width, in}));
              weights.push_back(context.get_parameter("weight_hh" + index, {3 * width, width}));
              weights.push_back(context.get_parameter("bias_ih" + index, {3 * width}));
              weights.push_back(context.get_parameter("bias_hh" + index, {3 * width}));
            }
            const at::Tensor state = context.get_parameter("initial_state", {x.size(0), width});
            return dispatch(
                ops::Gru{weights, state, depth, bidirectional, 0, context.is_training()},
                x.squeeze(2), context.options);
          }};
}

inline const CaseTable kGruCases{make_gru_case({1, 1, 9}, 5, 1, false),
                                 make_gru_case({7, 1, 13}, 21, 2, true)};

}  // namespace skelbench::nn::test
#endif
