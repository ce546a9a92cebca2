// A kink is a non-differentiable point: a ReLU input of 0, or a tie in max pooling. Near a kink, a
// rounding error changes the gradient by a finite amount. These functions construct parameters for
// which that cannot happen.
#pragma once

#include <ATen/ATen.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>

#include <ranges>

namespace skelbench {

/// Calls observe(name, inputs) before each ATen operator and profiler event within `function`.
inline void observe_calls(
    const std::function<void(std::string_view, c10::ArrayRef<const c10::IValue>)>& observe,
    const std::function<void()>& function) {
  // LibTorch's callbacks cannot capture, and it discards their exceptions.
  thread_local const std::remove_reference_t<decltype(observe)>* observer;
  thread_local std::exception_ptr error;
  observer = &observe;
  const auto start = [](const at::RecordFunction& call) -> std::unique_ptr<at::ObserverContext> {
    const at::DisableRecordFunctionGuard no_recursion;
    try {
      (*observer)(call.name(), call.inputs());
    } catch (...) {
      error = std::current_exception();
    }
    return nullptr;
  };
  const at::RecordFunctionGuard enable_callbacks;
  const at::CallbackHandle handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(start).needsInputs(true).scopes({at::RecordScope::FUNCTION}));
  const auto remove_callback = c10::make_scope_exit([&] { at::removeCallback(handle); });
  function();
  if (error) std::rethrow_exception(std::exchange(error, nullptr));
}

/// A lower bound on the distance between a ReLU's input and 0 that move_away_from_kinks leaves,
/// chosen to exceed the rounding errors of fp32.
constexpr double kMinReluMargin = 1e-4;

/// Returns, for each column of `values`, the point that is farthest from all its elements, within
/// about a standard deviation of their mean. Farther out, a ReLU's inputs would all have the same
/// sign.
inline at::Tensor find_widest_gaps(const at::Tensor& values) {
  const at::Tensor sorted = std::get<0>(values.to(at::kCPU, at::kDouble).sort(0)),
                   infinity = at::full_like(sorted.narrow(0, 0, 1), INFINITY),
                   lower = at::cat({-infinity, sorted}), upper = at::cat({sorted, infinity}),
                   mean = sorted.mean(0), radius = 0.7 * sorted.std(0, /*unbiased=*/false) + 0.1,
                   points = ((lower + upper) / 2).clamp(mean - radius, mean + radius),
                   distances = at::minimum(points - lower, upper - points);
  return points.gather(0, distances.argmax(0, /*keepdim=*/true))[0].to(values.options());
}

/// Runs `forward` once on the reference backend, and modifies the model's biases during that run.
/// The bias before each ReLU is shifted so that 0 lies in the widest gap between each feature's
/// values. A channel in which max pooling then has a near tie is zeroed, by lowering the bias of
/// the ReLU before it.
inline void move_away_from_kinks(const std::function<void()>& forward) {
  std::vector<at::Tensor> biases;
  at::Tensor last_relu_bias;
  const auto shift_relu_input = [&](const at::Tensor& input) {
    // Finds the biases of the most recent batch norms or linear layers, whose concatenated outputs
    // form `input`.
    auto first = biases.end();
    int64_t features = 0;
    while (features < input.size(-1) && first != biases.begin()) features += (--first)->numel();
    if (features == 0) return;
    const at::Tensor shifts = -find_widest_gaps(input.reshape({-1, features}));
    input.add_(shifts.view({-1, input.size(-1)}));
    for (int64_t offset = 0; const at::Tensor& bias : std::span(first, biases.end()))
      bias.add_(shifts.narrow(0, std::exchange(offset, offset + bias.numel()), bias.numel()));
    last_relu_bias = biases.back();
  };
  // `input` is [clips · persons, channels, frames, joints]. Exact ties are ignored: they are
  // between zeros, or between frames of an absent person that are interchangeable.
  const auto disable_tied_channels = [&](const at::Tensor& input) {
    const at::Tensor windows = at::constant_pad_nd(input.cpu(), {0, 0, 1, 1}, -1).unfold(2, 3, 1),
                     gaps = std::get<0>(windows.topk(2, -1)).diff().abs(),
                     is_tied = ((gaps > 1e-10) & (gaps < kMinReluMargin / 2))
                                   .transpose(0, 1)
                                   .flatten(1)
                                   .any(1)
                                   .to(input.device());
    input.masked_fill_(is_tied.view({-1, 1, 1}), 0);
    last_relu_bias.masked_fill_(is_tied, -100);
  };
  const at::NoGradGuard no_grad;
  observe_calls(
      [&](std::string_view name, c10::ArrayRef<const c10::IValue> inputs) {
        if ((name == "aten::batch_norm" || name == "aten::linear") && inputs[2].isTensor() &&
            inputs[2].toTensor().defined())
          biases.push_back(inputs[2].toTensor());
        if (name == "aten::relu") shift_relu_input(inputs[0].toTensor());
        if (name == "aten::max_pool2d" && last_relu_bias.defined())
          disable_tied_channels(inputs[0].toTensor());
      },
      forward);
}

/// Returns the smallest distance from 0 of any ReLU's input within `forward`.
inline double measure_relu_margin(const std::function<void()>& forward) {
  double margin = INFINITY;
  observe_calls(
      [&](std::string_view name, c10::ArrayRef<const c10::IValue> inputs) {
        if (name == "aten::relu")
          margin = std::min(margin, inputs[0].toTensor().detach().abs().min().item<double>());
      },
      forward);
  return margin;
}

}  // namespace skelbench
