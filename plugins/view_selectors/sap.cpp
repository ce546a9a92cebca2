#include "angles.hpp"

using namespace skelbench;
using nn::Linear;

namespace {

/// One linear layer per anchor, all evaluated in a single GEMM.
struct PerAnchorLinear {
  /// Maps [batch, persons, joints, in_features] to [batch, persons, joints, anchors, out_features].
  at::Tensor forward(const at::Tensor& pose) const {
    return at::linear(pose, at::cat(weights), at::cat(biases))
        .unflatten(-1, {std::ssize(weights), -1});
  }

  void add_layer(torch::nn::Module& parent, const std::string& name, int64_t in_features,
                 int64_t out_features) {
    const auto layer = nn::add_module<Linear>(parent, name, in_features, out_features);
    weights.push_back(layer->weight);
    biases.push_back(layer->bias);
  }

  std::vector<at::Tensor> weights, biases;
};

}  // namespace

/// Skeleton-anchor proposal (arXiv 2209.02986): each anchor is an attention-weighted sum over the
/// joints of the mean pose (eq. 3 to 6). Parameter names match the authors' checkpoints.
class Sap : public AngleSelector {
 public:
  static constexpr const char* summary = "Replaces coordinates by angles to learned anchors";
  static constexpr uint64_t promises = SB_REPLAYABLE;
  static constexpr int64_t kAttentionWidth = 8;

  static void describe(Options& options) {
    options.integer("views", 5, "Pairs of anchors; each gives one channel").within(1, 256);
    options.choice(
        "anchors", {"around", "joints", "within"},
        "around: anywhere, by a learned map; joints: near one joint; within: inside the body");
    options
        .real("alpha", 20, "Inverse temperature of the attention; capped at 1 if anchors is within")
        .at_least(0);
    AngleSelector::describe(options);
  }

  explicit Sap(const Setup& setup)
      : AngleSelector(
            setup, setup.integer("views"),
            setup.text("anchors") == "around" ? kMinDistance : kMinDistanceForCoincidentAnchors),
        alpha_(setup.text("anchors") == "within" ? std::min(1.0, setup.real("alpha"))
                                                 : setup.real("alpha")) {
    for (const std::string side : {"gen_angle.left.", "gen_angle.right."}) {
      for (int64_t view = 0; view < setup.integer("views"); ++view) {
        const std::string anchor = side + std::to_string(view);
        queries_.add_layer(*this, anchor + ".theta", dimensions_, kAttentionWidth);
        keys_.add_layer(*this, anchor + ".phi", dimensions_, kAttentionWidth);
        if (setup.text("anchors") == "around")
          values_.add_layer(*this, anchor + ".g", dimensions_, dimensions_);
      }
    }
    setup.ignore_tensors("gen_angle.*.W.*");
  }

  Tensor forward(const Tensor& batch) const {
    const Tensor pose = compute_mean_pose(batch);
    // A joint's score is its row sum in the attention matrix, which needs only the sum of the keys.
    const Tensor scores = (queries_.forward(pose) * keys_.forward(pose).sum(2, /*keepdim=*/true))
                              .sum(-1, /*keepdim=*/true);
    const Tensor values = values_.weights.empty() ? pose.unsqueeze(3) : values_.forward(pose);
    return compute_angles((at::softmax(alpha_ * scores, 2) * values).sum(2), batch);
  }

 private:
  double alpha_;
  PerAnchorLinear queries_, keys_, values_;
};

SKELBENCH_TORCH_PLUGIN(Sap, "sap")
