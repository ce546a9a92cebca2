#include <skelbench/torch_plugin.hpp>

#include "nn/modules/gru.hpp"
#include "nn/modules/linear.hpp"
#include "nn/modules/registration.hpp"

using namespace skelbench;

/// Predict & Cluster with fixed weights (Su et al., CVPR 2020). A GRU decoder reconstructs the
/// clip, with the features as its initial hidden state. Its random weights are frozen, so only the
/// encoder is trained.
class PredictCluster : public TorchObjective {
 public:
  static constexpr const char* summary = "Reconstructs the clip with a frozen decoder";

  explicit PredictCluster(const Setup& setup) {
    const int64_t width = setup.input().channels;
    const Shape& clip = setup.clip();
    decoder_ = nn::add_module<nn::Gru>(*this, "decoder", 1, width, 1, /*bidirectional=*/false);
    output_ = nn::add_module<nn::Linear>(*this, "output", width,
                                         clip.persons * clip.joints * clip.channels);
    for (const Tensor& parameter : parameters()) parameter.set_requires_grad(false);
    // Initializes the candidate gate's recurrent weights as orthogonal with gain 2. With the
    // default initialization, the hidden state would lose the features within a few frames.
    decoder_->weights[1]
        .narrow(0, 2 * width, width)
        .copy_(2 * std::get<0>(at::linalg_qr(at::randn({width, width}))));
    setup.add_loss("regeneration");
  }

  Tensor losses(const Batch& batch) const {
    const Tensor clips = batch.clips.transpose(1, 2).flatten(2);
    const Tensor states = decoder_->forward(clips.new_zeros({clips.size(0), clips.size(1), 1}),
                                            batch.features.squeeze(0));
    return at::l1_loss(output_->forward(states), clips).unsqueeze(0);
  }

 private:
  std::shared_ptr<nn::Gru> decoder_;
  std::shared_ptr<nn::Linear> output_;
};

SKELBENCH_TORCH_PLUGIN(PredictCluster, "predict_cluster")
