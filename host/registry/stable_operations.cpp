#include "registry/stable_operations.hpp"

#include <algorithm>

namespace skelbench {

const std::vector<OperationGroup>& get_stable_operations() {
  static const std::vector<OperationGroup> groups{
      {"Arithmetic",
       {"add.Tensor(self, other)",
        "sub.Tensor(self, other)",
        "mul.Tensor(self, other)",
        "div.Tensor(self, other)",
        "add.Scalar(self, other)",
        "sub.Scalar(self, other)",
        "mul.Scalar(self, other)",
        "div.Scalar(self, other)",
        "pow.Tensor_Scalar(self, exponent)",
        "maximum(self, other)",
        "minimum(self, other)",
        "clamp(self, min=none, max=none)",
        "neg(self)",
        "abs(self)",
        "exp(self)",
        "log(self)",
        "sqrt(self)",
        "rsqrt(self)",
        "sin(self)",
        "cos(self)",
        "tanh(self)"}},
      {"Comparing",
       {"eq.Tensor(self, other)", "gt.Tensor(self, other)", "gt.Scalar(self, other)",
        "logical_not(self)", "logical_and(self, other)", "where.self(condition, self, other)",
        "masked_fill.Scalar(self, mask, value)"}},
      {"Reducing",
       {"sum(self)", "mean(self)", "sum.dim_IntList(self, dim, keepdim=false)",
        "mean.dim(self, dim, keepdim=false)", "var.dim(self, dim, unbiased=true, keepdim=false)",
        "amax(self, dim, keepdim=false)", "argmax(self, dim, keepdim=false)",
        "logsumexp(self, dim, keepdim=false)", "linalg_vector_norm(self, ord, dim, keepdim=false)",
        "cumsum(self, dim)", "topk(self, k, dim=-1, largest=true)"}},
      {"Shapes",
       {"reshape(self, shape)", "permute(self, dims)", "transpose.int(self, dim0, dim1)",
        "flatten.using_ints(self, start_dim=0, end_dim=-1)", "unsqueeze(self, dim)",
        "squeeze.dim(self, dim)", "expand(self, size)", "select.int(self, dim, index)",
        "slice.Tensor(self, dim, start, end, step=1)", "chunk(self, chunks, dim=0)",
        "cat(tensors, dim=0)", "stack(tensors, dim=0)", "flip(self, dims)",
        "roll(self, shifts, dims)", "constant_pad_nd(self, pad, value=0)",
        "index_select(self, dim, index)", "gather(self, dim, index)",
        "scatter_add(self, dim, index, src)", "diagonal(self, offset=0, dim1=0, dim2=1)"}},
      {"Layers",
       {"matmul(self, other)", "einsum(equation, tensors)", "linear(input, weight, bias=none)",
        "conv1d(input, weight, bias=none, stride=[1], padding=[0], dilation=[1], groups=1)",
        "conv2d(input, weight, bias=none, stride=[1], padding=[0], dilation=[1], groups=1)",
        "max_pool2d(self, kernel_size, stride, padding=[0, 0])",
        ("batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, "
         "cudnn_enabled)"),
        "layer_norm(input, normalized_shape, weight=none, bias=none, eps=1e-5)",
        "scaled_dot_product_attention(query, key, value, attn_mask=none)",
        "dropout(input, p, train)", "relu(self)", "leaky_relu(self, negative_slope=0.01)",
        "gelu(self)", "sigmoid(self)", "softplus(self)", "softmax.int(self, dim)",
        "log_softmax.int(self, dim)", "cross_entropy_loss(self, target)"}},
      {"New tensors, on the device of self",
       {"new_zeros(self, size, dtype=none)", "new_full(self, size, fill_value, dtype=none)",
        "rand_like(self)", "randn_like(self)", "clone(self)", "contiguous(self)", "detach(self)",
        "to.dtype(self, dtype)", "to.other(self, other)"}},
      {"In place, on your own tensors",
       {"copy_(self, src)", "uniform_(self, from=0, to=1)", "normal_(self, mean=0, std=1)"}}};
  return groups;
}

bool is_stable_operation(std::string_view operation) {
  return std::ranges::any_of(get_stable_operations(), [&](const OperationGroup& group) {
    return std::ranges::any_of(group.signatures, [&](std::string_view signature) {
      return signature.substr(0, signature.find('(')) == operation;
    });
  });
}

}  // namespace skelbench
