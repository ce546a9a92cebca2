#pragma once

#include <skelbench/torch_plugin.hpp>

#include "nn/modules/linear.hpp"
#include "nn/modules/registration.hpp"

namespace skelbench {

/// Base class for the angle features of SAP (skeleton-anchor proposal). Subclasses supply the
/// anchors, which are reference points. A view is a pair of anchors, and its feature for a joint is
/// the cosine of the angle anchor-joint-anchor (eq. 1 and 2).
class AngleSelector : public TorchViewSelector {
 public:
  static void describe(Options& options) {
    options.choice("fusion", {"attention", "stack", "sum", "mean", "max"},
                   "How to fuse the views. attention: scale each by a learned weight; stack: one "
                   "channel per view; sum, mean, max: one channel");
    options.flag("coordinates", false, "Keep the input channels, followed by the angles");
  }

 protected:
  /// Lower bound on the joint-to-anchor distance, as in the authors' code.
  static constexpr double kMinDistance = 1e-6;
  /// Lower bound on that distance if an anchor may coincide with a static joint, where kMinDistance
  /// would allow gradients of 10⁶.
  static constexpr double kMinDistanceForCoincidentAnchors = 1e-3;

  AngleSelector(const Setup& setup, int64_t view_count, double min_distance)
      : dimensions_(setup.layout().dimensions),
        min_distance_(min_distance),
        fusion_(setup.text("fusion")),
        keep_coordinates_(setup.flag("coordinates")) {
    if (fusion_ == "attention") {
      const int64_t hidden_width = std::max<int64_t>(1, view_count / 2);
      squeeze_ =
          nn::add_module<nn::Linear>(*this, "cbam.ChannelGate.mlp.1", view_count, hidden_width);
      excite_ =
          nn::add_module<nn::Linear>(*this, "cbam.ChannelGate.mlp.3", hidden_width, view_count);
    }
    Shape shape = setup.input();
    shape.channels = (keep_coordinates_ ? shape.channels : 0) +
                     (squeeze_ || fusion_ == "stack" ? view_count : 1);
    setup.set_output(shape);
  }

  /// Returns the coordinates averaged over frames: [batch, persons, joints, dimensions] (eq. 3).
  Tensor compute_mean_pose(const Tensor& batch) const {
    return batch.mean(2).narrow(-1, 0, dimensions_);
  }

  /// Returns the angle features of `batch`. `anchors` are [batch, persons, 2 · views, dimensions]:
  /// the first anchor of every view, followed by the second anchor of every view.
  Tensor compute_angles(const Tensor& anchors, const Tensor& batch) const {
    if (!is_training()) show_points(anchors);
    // Frames and joints become the innermost dimension, so that the operations below vectorize.
    const std::vector<Tensor> points = batch.flatten(2, 3).transpose(2, 3).contiguous().split(1, 2);
    const std::vector<Tensor> anchor_halves = anchors.chunk(2, 2);
    Tensor dot, squared_norm_a, squared_norm_b;
    for (int64_t axis = 0; axis < dimensions_; ++axis) {
      const Tensor a = points[axis] - anchor_halves[0].narrow(3, axis, 1),
                   b = points[axis] - anchor_halves[1].narrow(3, axis, 1);
      dot = axis == 0 ? a * b : dot.addcmul(a, b);
      squared_norm_a = axis == 0 ? a * a : squared_norm_a.addcmul(a, a);
      squared_norm_b = axis == 0 ? b * b : squared_norm_b.addcmul(b, b);
    }
    const double min_squared_norm = min_distance_ * min_distance_;
    const Tensor angles = fuse_views(dot * squared_norm_a.clamp_min(min_squared_norm).rsqrt() *
                                     squared_norm_b.clamp_min(min_squared_norm).rsqrt())
                              .transpose(2, 3)
                              .unflatten(2, {batch.size(2), batch.size(3)});
    return keep_coordinates_ ? at::cat({batch, angles}, -1) : angles.contiguous();
  }

  int64_t dimensions_;

 private:
  /// Applies the `fusion` option. `angles` are [batch, persons, views, frames · joints].
  Tensor fuse_views(const Tensor& angles) const {
    if (fusion_ == "sum") return angles.sum(2, /*keepdim=*/true);
    if (fusion_ == "mean") return angles.mean(2, /*keepdim=*/true);
    if (fusion_ == "max") return angles.amax(2, /*keepdim=*/true);
    if (!squeeze_) return angles;
    const auto apply_gate_mlp = [&](const Tensor& pooled) {
      return excite_->forward(at::relu(squeeze_->forward(pooled)));
    };
    return angles *
           at::sigmoid(apply_gate_mlp(angles.mean(3)) + apply_gate_mlp(std::get<0>(angles.max(3))))
               .unsqueeze(3);
  }

  double min_distance_;
  std::string fusion_;
  bool keep_coordinates_;
  std::shared_ptr<nn::Linear> squeeze_, excite_;
};

}  // namespace skelbench
