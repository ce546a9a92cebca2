#include <cmath>
#include <skelbench/torch_plugin.hpp>

#include "nn/modules/linear.hpp"
#include "nn/modules/registration.hpp"

using namespace skelbench;

class Supervised : public TorchObjective {
 public:
  static constexpr const char* summary = "Cross-entropy of a linear classifier on the features";
  static constexpr uint64_t promises = SB_REPLAYABLE;
  static constexpr uint64_t needs = SB_NEEDS_LABELS;

  static void describe(Options& options) {
    options.real("label_smoothing", 0, "Probability mass spread uniformly over the classes")
        .at_least(0)
        .below(1);
  }

  explicit Supervised(const Setup& setup)
      : label_smoothing_(setup.real("label_smoothing")),
        classifier_(
            nn::add_module<nn::Linear>(*this, "fc", setup.input().channels, setup.classes())) {
    classifier_->init_fan_out();
    setup.add_loss("cross_entropy");
  }

  Tensor classify(const Tensor& features) const { return classifier_->forward(features); }

  Tensor losses(const Batch& batch) const {
    const Tensor scores = classify(batch.features.squeeze(0));
    record("train_top1", (scores.argmax(1) == batch.labels).to(at::kFloat).mean() * 100);
    return at::cross_entropy_loss(scores, batch.labels, {}, at::Reduction::Mean,
                                  /*ignore_index=*/-100, label_smoothing_)
        .unsqueeze(0);
  }

 private:
  double label_smoothing_;
  std::shared_ptr<nn::Linear> classifier_;
};

SKELBENCH_TORCH_PLUGIN(Supervised, "supervised")
