#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <ranges>

#include "nn/backends/cpu/sequence_kernel.hpp"

namespace skelbench::nn::cpu {
namespace {

/// Runs an operator's reference with LibTorch, and differentiates it with autograd.
class ReferenceKernel : public SequenceKernel {
 public:
  ReferenceKernel(std::function<at::Tensor(at::TensorList)> reference,
                  std::vector<std::vector<int64_t>> input_shapes)
      : reference_(std::move(reference)), input_shapes_(std::move(input_shapes)) {}

  void forward(const SequenceOperands& sequence) override {
    store(reference_(get_inputs(sequence, /*requires_grad=*/false)), {sequence.output.value});
  }

  void backward(const SequenceOperands& sequence) override {
    const at::AutoGradMode enable_gradients(true);
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
    const std::vector<at::Tensor> inputs = get_inputs(sequence, /*requires_grad=*/true);
    const at::Tensor output = reference_(inputs);
    const std::vector<at::Tensor> gradients = torch::autograd::grad(
        {output}, inputs, {wrap_matrix(sequence.output.gradient).view(output.sizes())});
    for (const auto& [input, gradient] : std::views::zip(sequence.inputs, gradients))
      store(gradient, input.gradient);
  }

 private:
  static at::Tensor wrap_matrix(Matrix matrix) {
    return at::from_blob(matrix.data, {matrix.rows, matrix.columns}, {matrix.row_stride, 1});
  }

  static void store(const at::Tensor& values, OutputMatrix output) {
    const at::Tensor rows = values.reshape({output.rows, output.columns});
    output.accumulate ? wrap_matrix(output).add_(rows) : wrap_matrix(output).copy_(rows);
  }

  std::vector<at::Tensor> get_inputs(const SequenceOperands& sequence, bool requires_grad) const {
    std::vector<at::Tensor> inputs;
    for (const auto& [input, shape] : std::views::zip(sequence.inputs, input_shapes_))
      inputs.push_back(wrap_matrix(input.value).view(shape).detach().requires_grad_(requires_grad));
    return inputs;
  }

  std::function<at::Tensor(at::TensorList)> reference_;
  std::vector<std::vector<int64_t>> input_shapes_;
};

}  // namespace

Value record_reference(std::function<at::Tensor(at::TensorList)> reference, ValueShape shape,
                       const std::vector<std::variant<Value, at::Tensor>>& inputs) {
  report_provenance("skelbench::backend::reference");
  std::vector<Value> values;
  std::vector<std::vector<int64_t>> shapes;
  for (const auto& input : inputs) {
    if (const auto* parameter = std::get_if<at::Tensor>(&input)) {
      values.push_back(values.front().graph->add_parameter(*parameter));
      shapes.push_back(parameter->sizes().vec());
    } else {
      const Value& value = values.emplace_back(std::get<Value>(input));
      shapes.push_back({1, value.frames, value.joints, value.channels});
    }
  }
  return add_kernel<ReferenceKernel>(values, shape, std::move(reference), std::move(shapes));
}

}  // namespace skelbench::nn::cpu
