#pragma once

#include "nn/modules/block_shapes.hpp"
#include "nn/modules/registration.hpp"
#include "nn/ops/add.hpp"
#include "nn/ops/batch_norm.hpp"
#include "nn/ops/graph_convolution.hpp"

namespace skelbench::nn {

/// A temporal convolution; pointwise if it has one tap. Uses PyTorch's default initialization.
struct Convolution : torch::nn::Module {
  Convolution(int64_t in, int64_t out, TemporalWindow window = {}, bool with_bias = true);

  Value operator()(const Value& x) const { return convolve(x, weight, bias, window); }

  /// Initializes the weights from N(0, stddev²), and the bias to zero.
  void init_normal(double stddev);
  /// Applies Kaiming normal initialization, in fan-out mode.
  void init_fan_out();

  TemporalWindow window;
  at::Tensor weight;  // [out, in, kernel_size]
  at::Tensor bias;    // [out]
};

using Convolutions = std::vector<std::shared_ptr<Convolution>>;

/// Adds `count` pointwise convolutions for each of `names`, replacing # with the index.
Convolutions add_pointwise_convolutions(torch::nn::Module& owner,
                                        const std::vector<std::string>& names, int count,
                                        int64_t in, int64_t out);

/// Concatenates `member` (the weight or the bias) of all `convolutions` along `dimension`.
at::Tensor concatenate_parameters(const Convolutions& convolutions,
                                  at::Tensor Convolution::* member, int64_t dimension = 0);

/// Applies pointwise `convolutions` to `x` as one GEMM, and concatenates their output channels.
Value convolve_all(const Convolutions& convolutions, const Value& x);

/// Calls `visit` for each Layer within `module`, at any depth.
template <class Layer, class Visit>
void for_each_module(const torch::nn::Module& module, const Visit& visit) {
  for (const auto& submodule : module.modules(/*include_self=*/false)) {
    if (auto* layer = dynamic_cast<Layer*>(submodule.get())) std::invoke(visit, *layer);
  }
}

/// A convolution followed by batch norm. A default-constructed one is the identity.
struct ConvolutionBatchNorm {
  ConvolutionBatchNorm() = default;
  /// Registers the convolution as names[0] and the batch norm as names[1] in `owner`.
  ConvolutionBatchNorm(torch::nn::Module& owner, const std::array<std::string, 2>& names,
                       int64_t in, int64_t out, TemporalWindow window = {}, bool with_bias = true);

  AddInput operator()(const Value& x) const {
    return convolution ? batch_norm((*convolution)(x), {norm}) : x;
  }

  std::shared_ptr<Convolution> convolution;
  std::shared_ptr<BatchNorm> norm;
};

/// Returns a pointwise projection if the channels or the stride change, and otherwise the identity.
ConvolutionBatchNorm make_shortcut(torch::nn::Module& owner,
                                   const std::array<std::string, 2>& names, int64_t in, int64_t out,
                                   int64_t stride = 1);

/// The shortcut around a whole block, if it has one.
struct Residual {
  Residual(torch::nn::Module& owner, const std::array<std::string, 2>& names,
           const BlockShape& shape) {
    if (shape.residual) shortcut = make_shortcut(owner, names, shape.in, shape.out, shape.stride);
  }

  AddInput operator()(const Value& x) const { return shortcut ? (*shortcut)(x) : AddInput(); }

  std::optional<ConvolutionBatchNorm> shortcut;
};

/// Applies the graph convolution of ST-GCN and ST-GCN++: the sum over subsets k of adjacency[k]
/// applied to the k-th group of `convolution`'s output channels. `adjacency` is [subsets, source
/// joints, target joints]. It aggregates before the convolution, which is equivalent and uses fewer
/// channels.
Value convolve_partitions(const Value& x, const Convolution& convolution,
                          const at::Tensor& adjacency);

}  // namespace skelbench::nn
