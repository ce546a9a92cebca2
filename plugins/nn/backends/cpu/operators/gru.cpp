#include "nn/ops/gru.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "nn/backends/cpu/kernels/gru.hpp"
#include "nn/backends/cpu/kernels/parallel.hpp"

namespace skelbench::nn::cpu {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// A task is one direction of a slice of the batch, run by one thread. TaskInput gives the index of
/// each of a task's input tensors.
enum TaskInput { kX, kInitialState, kFirstWeight, kInputsPerTask = kFirstWeight + 4 };

float* get_data(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.data_ptr<float>() : nullptr;
}

GruWeights get_weights(const at::Tensor* task) {
  const at::Tensor* weights = task + kFirstWeight;
  return {get_data(weights[0]), get_data(weights[1]), get_data(weights[2]), get_data(weights[3])};
}

/// Returns the kernel arguments for `task`. `saved` holds the inputs of all tasks, followed by each
/// task's states and gates.
GruLayer get_layer(const variable_list& saved, int64_t task, Precision precision) {
  const int64_t task_count = std::ssize(saved) / (kInputsPerTask + 2);
  const at::Tensor *inputs = &saved[task * kInputsPerTask], &x = inputs[kX],
                   *activations = &saved[task_count * kInputsPerTask + 2 * task];
  return {x.size(0),
          x.size(1),
          x.size(2),
          activations[0].size(2),
          precision,
          get_weights(inputs),
          get_data(x),
          get_data(activations[0]),
          get_data(activations[1])};
}

struct GruFunction : torch::autograd::Function<GruFunction> {
  /// Returns each task's states, without the initial one.
  static variable_list forward(AutogradContext* context, at::TensorList inputs, Precision precision,
                               bool requires_backward) {
    const int64_t task_count = std::ssize(inputs) / kInputsPerTask;
    variable_list saved = inputs.vec(), outputs;
    for (int64_t task = 0; task < task_count; ++task) {
      const at::Tensor& initial_state = inputs[task * kInputsPerTask + kInitialState];
      const int64_t frames = inputs[task * kInputsPerTask + kX].size(0),
                    rows = initial_state.size(0), width = initial_state.size(1);
      const at::Tensor states = at::empty({1 + frames, rows, width});
      states[0].copy_(initial_state);
      saved.push_back(states);
      saved.push_back(requires_backward ? at::empty({frames, rows, 4 * width}) : at::Tensor());
      outputs.push_back(states.narrow(0, 1, frames).detach());
    }
    parallel_for(task_count, false,
                 [&](int, int64_t task) { gru_forward(get_layer(saved, task, precision)); });
    context->save_for_backward(saved);
    context->saved_data["precision"] = std::to_underlying(precision);
    return outputs;
  }

  static variable_list backward(AutogradContext* context, variable_list output_gradients) {
    const variable_list saved = context->get_saved_variables();
    const auto precision = static_cast<Precision>(context->saved_data["precision"].toInt());
    for (at::Tensor& gradient : output_gradients) gradient = gradient.contiguous();
    variable_list gradients(output_gradients.size() * kInputsPerTask);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (i % kInputsPerTask == kInitialState || context->needs_input_grad(i))
        gradients[i] = at::zeros(saved[i].sizes());
    }
    parallel_for(std::ssize(output_gradients), false, [&](int, int64_t task) {
      const at::Tensor* input_gradients = &gradients[task * kInputsPerTask];
      gru_backward(get_layer(saved, task, precision),
                   {get_data(output_gradients[task]), get_data(input_gradients[kInitialState]),
                    get_data(input_gradients[kX]), get_weights(input_gradients)});
    });
    gradients.resize(gradients.size() + 2);  // for `precision` and `requires_backward`
    return gradients;
  }
};

/// Runs one GRU layer, mapping `x` [frames, batch, in] to [frames, batch, directions · width].
/// `weights` holds four tensors per direction.
at::Tensor run_layer(const at::Tensor& x, const at::Tensor& initial_state, at::TensorList weights,
                     Precision precision) {
  const int64_t directions = std::ssize(weights) / 4,
                max_slice_count = std::max<int64_t>(1, get_thread_count() / directions);
  const std::vector<at::Tensor> initial_states = initial_state.chunk(max_slice_count);
  const size_t slice_count = initial_states.size();
  variable_list inputs;
  for (int64_t direction = 0; direction < directions; ++direction) {
    const at::Tensor ordered = direction == 0 ? x : x.flip(0);
    const std::vector<at::Tensor> slices =
        slice_count == 1 ? std::vector{ordered} : ordered.chunk(max_slice_count, 1);
    for (size_t i = 0; i < slice_count; ++i) {
      inputs.insert(inputs.end(), {slices[i].contiguous(), initial_states[i]});
      inputs.append_range(weights.slice(4 * direction, 4));
    }
  }
  const variable_list states =
      GruFunction::apply(at::TensorList(inputs), precision, at::GradMode::is_enabled());
  variable_list outputs;
  for (int64_t direction = 0; direction < directions; ++direction) {
    const at::TensorList slices =
        at::TensorList(states).slice(direction * slice_count, slice_count);
    const at::Tensor output = slice_count == 1 ? slices[0] : at::cat(slices, 1);
    outputs.push_back(direction == 0 ? output : output.flip(0));
  }
  return at::cat(outputs, 2);
}

}  // namespace

at::Tensor run(const ops::Gru& op, const at::Tensor& x, Precision precision) {
  const size_t weights_per_layer = op.weights.size() / op.depth;
  at::Tensor y = x.to(at::kFloat).transpose(0, 1).contiguous();
  for (int64_t layer = 0; layer < op.depth; ++layer) {
    y = run_layer(at::dropout(y, layer > 0 ? op.dropout : 0, op.training), op.initial_state,
                  op.weights.slice(layer * weights_per_layer, weights_per_layer), precision);
  }
  return y.transpose(0, 1);
}

}  // namespace skelbench::nn::cpu
