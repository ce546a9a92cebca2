#include <skelbench/torch_plugin.hpp>

#include "nn/modules/linear.hpp"
#include "nn/modules/registration.hpp"

using namespace skelbench;
using nn::Linear;

/// View adaptation (Zhang et al., TPAMI 2019): a small network predicts one rotation and one
/// translation per clip. Its output layers are zero-initialized, so the initial transform is the
/// identity.
class ViewAdaptive : public TorchViewSelector {
 public:
  static constexpr const char* summary = "Learns a rotation and a translation for each clip";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options.integer("hidden", 128, "Hidden width of the viewpoint network").within(1, 4096);
  }

  explicit ViewAdaptive(const Setup& setup) : dimensions_(setup.layout().dimensions) {
    const Shape& clip = setup.input();
    const int64_t hidden_width = setup.integer("hidden");
    pose_ = nn::add_module<Linear>(*this, "pose", clip.persons * clip.joints * clip.channels,
                                   hidden_width);
    rotation_ = nn::add_module<Linear>(*this, "rotation", hidden_width, dimensions_ == 3 ? 3 : 1);
    translation_ = nn::add_module<Linear>(*this, "translation", hidden_width, dimensions_);
    for (const auto& layer : {rotation_, translation_}) {
      for (const Tensor& parameter : layer->parameters()) parameter.detach().zero_();
    }
  }

  Tensor forward(const Tensor& batch) const {
    // The factor 0.1 keeps the viewpoint stable at the encoder's learning rate.
    const Tensor pooled = pose_->forward(batch.transpose(1, 2).flatten(2)).tanh().mean(1) * 0.1;
    Tensor points =
        batch.narrow(-1, 0, dimensions_).flatten(1, 3) - translation_->forward(pooled).unsqueeze(1);
    points = points.bmm(build_rotation_matrix(rotation_->forward(pooled)))
                 .unflatten(1, batch.sizes().slice(1, 3));
    const Tensor presence_mask = (batch != 0).any(-1, /*keepdim=*/true);
    return at::cat({points * presence_mask, batch.slice(-1, dimensions_)}, -1);
  }

 private:
  /// Returns [batch, dimensions, dimensions]: the product of one Givens rotation per coordinate
  /// plane.
  Tensor build_rotation_matrix(const Tensor& angles) const {
    std::vector<Tensor> rows =
        at::eye(dimensions_, angles.options()).expand({angles.size(0), -1, -1}).unbind(1);
    for (int64_t plane = 0; plane < angles.size(1); ++plane) {
      const Tensor cosine = angles.narrow(1, plane, 1).cos(),
                   sine = angles.narrow(1, plane, 1).sin();
      Tensor &a = rows[plane], &b = rows[(plane + 1) % dimensions_];
      std::tie(a, b) = std::pair(cosine * a - sine * b, sine * a + cosine * b);
    }
    return at::stack(rows, 1);
  }

  int64_t dimensions_;
  std::shared_ptr<Linear> pose_, rotation_, translation_;
};

SKELBENCH_TORCH_PLUGIN(ViewAdaptive, "view_adaptive")
