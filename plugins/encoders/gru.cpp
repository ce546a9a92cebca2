#include "nn/modules/gru.hpp"

#include <skelbench/torch_plugin.hpp>

#include "nn/modules/backend_options.hpp"
#include "nn/modules/batch_norm.hpp"
#include "nn/modules/registration.hpp"

using namespace skelbench;

/// Bidirectional recurrent layers over each person's poses. The joints are flattened into channels,
/// so the output has one joint.
class GruEncoder : public TorchEncoder {
 public:
  static constexpr const char* summary = "A bidirectional GRU over whole poses";

  static void describe(Options& options) {
    options
        .integer("width", 128,
                 "Hidden size of each direction; the features have twice as many channels")
        .within(1, 4096);
    options.integer("layers", 2, "Number of stacked layers").within(1, 16);
    options.flag("velocities", true, "Append each frame's difference from the previous frame");
    options.real("dropout", 0, "Dropout probability between layers").at_least(0).below(1);
    options.choice("readout", {"frames", "last"},
                   "The output has every frame's state, or one frame: each direction's last state");
    nn::declare_backend_options(options);
  }

  explicit GruEncoder(const Setup& setup)
      : backend_options_(nn::read_backend_options(setup)),
        add_velocities_(setup.flag("velocities")),
        last_only_(setup.text("readout") == "last") {
    const Shape& input = setup.input();
    const int64_t input_size = input.joints * input.channels * (add_velocities_ ? 2 : 1);
    input_norm_ = nn::add_module<nn::BatchNorm>(*this, "data_bn", input_size);
    gru_ = nn::add_module<nn::Gru>(*this, "gru", input_size, setup.integer("width"),
                                   setup.integer("layers"),
                                   /*bidirectional=*/true, setup.real("dropout"));
    setup.set_output({input.persons, last_only_ ? 1 : input.frames, 1, 2 * gru_->width});
  }

  Tensor forward(const Tensor& batch) const {
    Tensor x = batch.flatten(0, 1).flatten(2);
    if (add_velocities_) x = at::cat({x, x.diff(1, 1, /*prepend=*/x.narrow(1, 0, 1))}, 2);
    Tensor states = gru_->forward(input_norm_->forward(x), {}, backend_options_);
    if (last_only_) {
      const std::vector<Tensor> directions = states.chunk(2, 2);
      states = at::cat({directions[0].narrow(1, -1, 1), directions[1].narrow(1, 0, 1)}, 2);
    }
    return states.unsqueeze(2).unflatten(0, {batch.size(0), batch.size(1)});
  }

 private:
  nn::BackendOptions backend_options_;
  bool add_velocities_, last_only_;
  std::shared_ptr<nn::BatchNorm> input_norm_;
  std::shared_ptr<nn::Gru> gru_;
};

SKELBENCH_TORCH_PLUGIN(GruEncoder, "gru")
