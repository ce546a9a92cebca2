#include <skelbench/torch_plugin.hpp>

#include "nn/modules/backend_options.hpp"
#include "nn/modules/block_shapes.hpp"
#include "nn/modules/registration.hpp"
#include "nn/ops/shift_gcn.hpp"

using namespace skelbench;

/// Shift-GCN (Cheng et al., CVPR 2020): ten blocks that mix joints and frames by shifting channels.
class ShiftGcn : public TorchEncoder {
 public:
  static constexpr const char* summary = "Shift-GCN, the encoder of ST-Graph CRL";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options
        .integer("width", 64, "Channels of the first blocks; the features have four times as many")
        .within(1, 1024);
    options.choice("offset_gradient", {"sign", "exact"},
                   "sign moves the temporal offsets by a fixed step, as the authors' code does");
    nn::declare_backend_options(options);
  }

  explicit ShiftGcn(const Setup& setup) : backend_options_(nn::read_backend_options(setup)) {
    Shape shape = setup.input();
    input_norm_ = nn::add_module<nn::BatchNorm>(*this, "data_bn",
                                                shape.persons * shape.joints * shape.channels);
    for (const nn::BlockShape& block : nn::make_block_shapes(shape, setup.integer("width"))) {
      blocks_.push_back(nn::add_module<nn::ShiftGcnBlock>(
          *this, "l" + std::to_string(blocks_.size() + 1),
          nn::ShiftGcnBlock::Options{.joints = shape.joints,
                                     .in = block.in,
                                     .out = block.out,
                                     .stride = block.stride,
                                     .residual = block.residual,
                                     .sign_gradient = setup.text("offset_gradient") == "sign"}));
      std::ranges::copy(blocks_.back()->parameters(), std::back_inserter(block_parameters_));
    }
    for (const char* unused : {"*.xpos", "*.gcn1.shift_in", "*.gcn1.shift_out"})
      setup.ignore_tensors(unused);
    setup.set_output(shape);
  }

  double decay(const std::string& name) const override {
    if (name.ends_with("Feature_Mask")) return 0;
    return name.ends_with("Linear_weight") ? 10 : 1;
  }

  Tensor forward(const Tensor& batch) const {
    return nn::dispatch(nn::ops::ShiftGcn{blocks_, block_parameters_, batch, is_training()},
                        nn::normalize_input(*input_norm_, batch), backend_options_)
        .unflatten(0, {batch.size(0), batch.size(1)});
  }

 private:
  nn::BackendOptions backend_options_;
  std::shared_ptr<nn::BatchNorm> input_norm_;
  nn::ShiftGcnBlocks blocks_;
  std::vector<Tensor> block_parameters_;
};

SKELBENCH_TORCH_PLUGIN(ShiftGcn, "shift_gcn")
