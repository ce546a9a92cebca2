#include "nn/backends/executor.hpp"

#include <torch/csrc/autograd/custom_function.h>

namespace skelbench::nn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct ExecutorFunction : torch::autograd::Function<ExecutorFunction> {
  static at::Tensor forward(AutogradContext* context, const c10::intrusive_ptr<Executor>& executor,
                            at::TensorList inputs) {
    at::Tensor output = executor->forward(inputs);
    context->saved_data["executor"] = c10::IValue::make_capsule(executor);
    context->save_for_backward({output});
    return output;
  }

  static variable_list backward(AutogradContext* context, const variable_list& output_gradients) {
    const c10::IValue capsule = std::exchange(context->saved_data["executor"], {});
    TORCH_CHECK(!capsule.isNone(),
                "a fused backward pass can run only once; set fused and gpu_kernels to false");
    variable_list gradients =
        c10::static_intrusive_pointer_cast<Executor>(capsule.toCapsule())
            ->backward(context->get_saved_variables()[0], output_gradients[0].contiguous());
    gradients.emplace(gradients.begin());  // for the argument `executor`
    return gradients;
  }
};

}  // namespace

at::Tensor execute(const c10::intrusive_ptr<Executor>& executor, at::TensorList inputs) {
  return ExecutorFunction::apply(executor, inputs);
}

}  // namespace skelbench::nn
