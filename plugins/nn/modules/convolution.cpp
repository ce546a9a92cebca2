#include "nn/modules/convolution.hpp"

#include <cmath>

namespace skelbench::nn {

Convolution::Convolution(int64_t in, int64_t out, TemporalWindow window, bool with_bias)
    : window(window) {
  const double bound = 1 / std::sqrt(static_cast<double>(in * window.kernel_size));
  weight = register_parameter("weight",
                              at::empty({out, in, window.kernel_size}).uniform_(-bound, bound));
  if (with_bias) bias = register_parameter("bias", at::empty({out}).uniform_(-bound, bound));
}

void Convolution::init_normal(double stddev) {
  weight.detach().normal_(0, stddev);
  if (bias.defined()) bias.detach().zero_();
}

void Convolution::init_fan_out() {
  init_normal(std::sqrt(2.0 / static_cast<double>(weight.size(0) * window.kernel_size)));
}

Convolutions add_pointwise_convolutions(torch::nn::Module& owner,
                                        const std::vector<std::string>& names, int count,
                                        int64_t in, int64_t out) {
  Convolutions convolutions;
  for (const std::string& pattern : names) {
    for (int index = 0; index < count; ++index) {
      std::string name = pattern;
      convolutions.push_back(add_module<Convolution>(
          owner, name.replace(name.find('#'), 1, std::to_string(index)), in, out));
    }
  }
  return convolutions;
}

at::Tensor concatenate_parameters(const Convolutions& convolutions,
                                  at::Tensor Convolution::* member, int64_t dimension) {
  std::vector<at::Tensor> parts;
  for (const auto& convolution : convolutions) parts.push_back(*convolution.*member);
  return at::cat(parts, dimension);
}

Value convolve_all(const Convolutions& convolutions, const Value& x) {
  return convolve(x, concatenate_parameters(convolutions, &Convolution::weight),
                  concatenate_parameters(convolutions, &Convolution::bias));
}

ConvolutionBatchNorm::ConvolutionBatchNorm(torch::nn::Module& owner,
                                           const std::array<std::string, 2>& names, int64_t in,
                                           int64_t out, TemporalWindow window, bool with_bias)
    : convolution(add_module<Convolution>(owner, names[0], in, out, window, with_bias)),
      norm(add_module<BatchNorm>(owner, names[1], out)) {}

ConvolutionBatchNorm make_shortcut(torch::nn::Module& owner,
                                   const std::array<std::string, 2>& names, int64_t in, int64_t out,
                                   int64_t stride) {
  return in == out && stride == 1 ? ConvolutionBatchNorm()
                                  : ConvolutionBatchNorm(owner, names, in, out, {1, stride});
}

Value convolve_partitions(const Value& x, const Convolution& convolution,
                          const at::Tensor& adjacency) {
  const int64_t count = adjacency.size(0);
  const at::Tensor matrices = adjacency.permute({2, 0, 1});
  return convolve_graph(x, matrices,
                        convolution.weight.view({count, -1, x.channels}).transpose(0, 1).flatten(1),
                        matrices.sum(2).mm(convolution.bias.view({count, -1})));
}

}  // namespace skelbench::nn
