// The network of portable_encoder.c, written with torch::nn.
#include <torch/nn/modules/batchnorm.h>
#include <torch/nn/modules/conv.h>

#include <skelbench/torch_plugin.hpp>

namespace nn = torch::nn;

struct Block : nn::Module {
  Block(int64_t in_channels, int64_t width, int64_t joints)
      : graph(register_parameter("graph", at::randn({joints, joints}) / std::sqrt(joints))),
        spatial(register_module("spatial",
                                nn::Conv2d(nn::Conv2dOptions(in_channels, width, 1).bias(false)))),
        temporal(register_module(
            "temporal", nn::Conv2d(nn::Conv2dOptions(width, width, {5, 1}).padding({2, 0})))),
        norm(register_module("norm", nn::BatchNorm2d(width))) {}

  at::Tensor forward(const at::Tensor& x) {
    return temporal(norm(spatial(x).matmul(graph)).relu());
  }

  at::Tensor graph;
  nn::Conv2d spatial, temporal;
  nn::BatchNorm2d norm;
};

class TorchGraphEncoder : public skelbench::TorchEncoder {
 public:
  static constexpr const char* summary = "Three graph convolutions, in torch::nn";

  static void describe(skelbench::Options& options) {
    options.integer("width", 64, "Channels of every block").within(1, 4096);
  }

  explicit TorchGraphEncoder(const skelbench::Setup& setup) {
    skelbench::Shape shape = setup.input();
    for (const char* name : {"0", "1", "2"}) {
      const int64_t in_channels = std::exchange(shape.channels, setup.integer("width"));
      blocks_.push_back(register_module(
          name, std::make_shared<Block>(in_channels, shape.channels, shape.joints)));
    }
    setup.set_output(shape);
  }

  Tensor forward(const Tensor& batch) {
    Tensor x = batch.flatten(0, 1).permute({0, 3, 1, 2});
    for (const auto& block : blocks_) x = block->forward(x);
    return x.permute({0, 2, 3, 1}).unflatten(0, {-1, batch.size(1)});
  }

 private:
  std::vector<std::shared_ptr<Block>> blocks_;
};

SKELBENCH_TORCH_PLUGIN(TorchGraphEncoder, "torch_encoder")
