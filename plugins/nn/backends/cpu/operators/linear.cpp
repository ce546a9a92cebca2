#include "nn/ops/linear.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "nn/backends/cpu/kernels/gemm.hpp"
#include "nn/backends/cpu/kernels/parallel.hpp"

namespace skelbench::nn::cpu {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

Matrix get_matrix(const at::Tensor& contiguous) {
  return {contiguous.data_ptr<float>(), contiguous.size(0), contiguous.size(1)};
}

at::Tensor multiply_in_parallel(Matrix left, Matrix right) {
  at::Tensor result = at::empty({left.rows, right.columns}, at::kFloat);
  constexpr int64_t kTileColumns = 64;
  parallel_for((right.columns + kTileColumns - 1) / kTileColumns, false, [&](int, int64_t tile) {
    const int64_t first = tile * kTileColumns,
                  count = std::min(kTileColumns, right.columns - first);
    gemm(left, right.slice_columns(first, count), get_matrix(result).slice_columns(first, count),
         /*accumulate=*/false);
  });
  return result;
}

/// Computes x · weightᵀ + bias. LibTorch would use MKL, which is slower on AMD processors.
struct LinearFunction : torch::autograd::Function<LinearFunction> {
  static at::Tensor forward(AutogradContext* context, const at::Tensor& x, const at::Tensor& weight,
                            const at::Tensor& bias) {
    context->save_for_backward({x, weight});
    return multiply_in_parallel(get_matrix(x), get_matrix(weight).transpose()).add_(bias);
  }

  static variable_list backward(AutogradContext* context, const variable_list& output_gradients) {
    const variable_list saved = context->get_saved_variables();
    const at::Tensor gradient = output_gradients[0].contiguous();
    const Matrix dy = get_matrix(gradient), x = get_matrix(saved[0]), weight = get_matrix(saved[1]);
    return {context->needs_input_grad(0) ? multiply_in_parallel(dy, weight) : at::Tensor(),
            multiply_in_parallel(dy.transpose(), x), gradient.sum(0)};
  }
};

}  // namespace

at::Tensor run(const ops::Linear& op, const at::Tensor& x, Precision /*precision*/) {
  std::vector<int64_t> shape = x.sizes().vec();
  shape.back() = op.weight.size(0);
  return LinearFunction::apply(x.reshape({-1, x.size(-1)}).contiguous(), op.weight.contiguous(),
                               op.bias)
      .view(shape);
}

}  // namespace skelbench::nn::cpu
