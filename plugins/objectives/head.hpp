#pragma once

#include <skelbench/torch_plugin.hpp>

#include "nn/modules/linear.hpp"
#include "nn/modules/registration.hpp"

namespace skelbench {

/// The projection head of a contrastive loss (ST-Graph CRL, eq. 2). Its output is L2-normalized.
struct ProjectionHead : torch::nn::Module {
  static void describe(Options& options, int64_t default_output_width) {
    options.choice("head", {"mlp", "identity"}, "The projection head before each loss");
    options.integer("hidden", 256, "Width of the head's hidden layer").within(1, 65536);
    options.integer("output", default_output_width, "Width of the head's output").within(1, 65536);
  }

  explicit ProjectionHead(const Setup& setup) : output_width(setup.input().channels) {
    if (setup.text("head") == "identity") return;
    hidden = nn::add_module<nn::Linear>(*this, "hidden", output_width, setup.integer("hidden"));
    output_width = setup.integer("output");
    output = nn::add_module<nn::Linear>(*this, "output", setup.integer("hidden"), output_width);
  }

  at::Tensor forward(const at::Tensor& x) const {
    const at::Tensor y = hidden ? output->forward(at::relu(hidden->forward(x))) : x;
    return y / y.norm(2, {-1}, /*keepdim=*/true).clamp_min(1e-12);
  }

  int64_t output_width;
  std::shared_ptr<nn::Linear> hidden, output;
};

}  // namespace skelbench
