#include "loader/function.hpp"

#include <ATen/ops/zeros.h>
#include <ATen/ops/zeros_like.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/custom_function.h>

#include <ranges>

#include "loader/crash_context.hpp"

namespace skelbench {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

std::vector<DLTensor> make_dlpack_views(const variable_list& tensors) {
  return tensors | std::views::transform(make_dlpack_view) | std::ranges::to<std::vector>();
}

/// A plugin's custom function and its component's label, saved in the autograd context for the
/// backward pass.
struct SavedFunction : torch::CustomClassHolder {
  SavedFunction(sb_function function, const char* component_label)
      : function(function), component_label(component_label) {}
  sb_function function;
  const char* component_label;
};

struct CustomFunction : torch::autograd::Function<CustomFunction> {
  static at::Tensor forward(AutogradContext* context, at::TensorList inputs, Call* call,
                            const sb_function& function, at::IntArrayRef shape) {
    variable_list buffers = inputs.vec();
    buffers.push_back(at::zeros(shape, at::kFloat));
    const std::vector<DLTensor> views = make_dlpack_views(buffers);
    call->check_status(function.forward(function.self, &call->abi, views.data(), &views.back()));
    context->save_for_backward(buffers);
    context->saved_data["function"] = c10::IValue::make_capsule(
        c10::make_intrusive<SavedFunction>(function, CrashContext::get_current_label()));
    return buffers.back();
  }

  static variable_list backward(AutogradContext* context, variable_list output_gradients) {
    const auto capsule = context->saved_data["function"].toCapsule();
    const auto& saved = static_cast<const SavedFunction&>(*capsule);
    const variable_list buffers = context->get_saved_variables();
    variable_list gradients;
    for (size_t i = 0; i + 1 < buffers.size(); ++i) gradients.push_back(at::zeros_like(buffers[i]));
    gradients.push_back(output_gradients[0].contiguous());
    const std::vector<DLTensor> value_views = make_dlpack_views(buffers),
                                gradient_views = make_dlpack_views(gradients);

    const CrashContext crash_context(saved.component_label);
    Call call({.training = true});
    if (saved.function.backward(saved.function.self, &call.abi, value_views.data(),
                                &value_views.back(), &gradient_views.back(),
                                gradient_views.data()) != SB_OK) {
      throw std::runtime_error(fmt::format("{}: backward: {}", saved.component_label, call.error));
    }
    gradients.pop_back();
    gradients.resize(gradients.size() + 3);  // undefined for `call`, `function` and `shape`
    return gradients;
  }
};

}  // namespace

at::Tensor apply_function(Call& call, const sb_function& function, at::TensorList inputs,
                          at::IntArrayRef shape) {
  if (inputs.empty() || function.forward == nullptr || function.backward == nullptr)
    throw std::invalid_argument(
        "`apply` requires at least one input, a forward function and a backward function");
  variable_list cpu_inputs;
  for (const at::Tensor& input : inputs)
    cpu_inputs.push_back(input.to(at::kCPU, at::kFloat).contiguous());
  return CustomFunction::apply(at::TensorList(cpu_inputs), &call, function, shape)
      .to(inputs[0].device());
}

}  // namespace skelbench
