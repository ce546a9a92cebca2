#include <skelbench/torch_plugin.hpp>

#include "nn/modules/backend_options.hpp"
#include "nn/modules/batch_norm.hpp"
#include "nn/modules/linear.hpp"
#include "nn/modules/registration.hpp"

using namespace skelbench;

namespace {

/// A dilated 3-tap temporal convolution with replication padding, then batch norm and ReLU.
struct DilatedFilters : torch::nn::Module {
  DilatedFilters(int64_t input_size, int64_t width, int64_t dilation)
      : dilation(dilation),
        linear(nn::add_module<nn::Linear>(*this, "taps", 3 * input_size, width)),
        norm(nn::add_module<nn::BatchNorm>(*this, "bn", width)) {
    // Random biases give similar filters different ReLU thresholds.
    norm->bias.detach().normal_(0, 0.7);
  }

  /// Maps `x` [clips · persons, frames, input_size] to [bodies, frames, width].
  at::Tensor forward(const at::Tensor& x, const nn::BackendOptions& options) const {
    const at::Tensor frame_indices = at::arange(x.size(1), x.options().dtype(at::kLong));
    const at::Tensor tap_indices =
        at::stack({frame_indices - dilation, frame_indices, frame_indices + dilation}, 1)
            .clamp(0, x.size(1) - 1)
            .flatten();
    return norm
        ->forward(linear->forward(x.index_select(1, tap_indices).view({x.size(0), x.size(1), -1}),
                                  options))
        .relu();
  }

  int64_t dilation;
  std::shared_ptr<nn::Linear> linear;
  std::shared_ptr<nn::BatchNorm> norm;
};

}  // namespace

/// One wide layer of temporal filters over whole poses, with one bank per dilation. The joints are
/// flattened into channels, so the output has one joint.
class FilterBank : public TorchEncoder {
 public:
  static constexpr const char* summary = "One wide layer of temporal filters over whole poses";
  static constexpr uint64_t promises = SB_REPLAYABLE;

  static void describe(Options& options) {
    options.integer("width", 256, "Filters for each dilation").within(1, 16384);
    options.integers("dilations", {1, 2, 4}, "Frames between a filter's three taps")
        .within(1, 10000);
    options
        .real("limit", 0,
              "Clamp the inputs to this many standard deviations from their mean; 0 disables it")
        .at_least(0);
    options
        .real("drift", 0,
              "In training, move each clip's mean pose towards or away from another's, by a random "
              "fraction with this standard deviation")
        .at_least(0);
    options.choice("readout", {"frames", "pooled"},
                   "The output has every frame's responses, or one frame: the square root of each "
                   "filter's mean, and its maximum");
    nn::declare_backend_options(options);
  }

  explicit FilterBank(const Setup& setup)
      : backend_options_(nn::read_backend_options(setup)),
        is_pooled_(setup.text("readout") == "pooled"),
        limit_(setup.real("limit")),
        drift_(setup.real("drift")) {
    const Shape& input = setup.input();
    const int64_t input_size = input.joints * input.channels, width = setup.integer("width");
    // The input norm's affine parameters are redundant with the filters. Freezing them saves the
    // GEMM for the filters' input gradient.
    input_norm_ = nn::add_module<nn::BatchNorm>(*this, "data_bn", input_size);
    for (const Tensor& parameter : input_norm_->parameters()) parameter.set_requires_grad(false);
    for (const int64_t dilation : setup.integers("dilations")) {
      banks_.push_back(nn::add_module<DilatedFilters>(
          *this, "banks." + std::to_string(banks_.size()), input_size, width, dilation));
    }
    if (banks_.empty()) throw std::invalid_argument("dilations must list at least one value");
    setup.set_output({input.persons, is_pooled_ ? 1 : input.frames, 1,
                      std::ssize(banks_) * width * (is_pooled_ ? 2 : 1)});
  }

  Tensor forward(const Tensor& batch) const {
    Tensor x = input_norm_->forward(
        (is_training() && drift_ > 0 ? apply_drift(batch) : batch).flatten(0, 1).flatten(2));
    if (limit_ > 0) x = x.clamp(-limit_, limit_);
    std::vector<Tensor> outputs;
    for (const auto& bank : banks_) {
      const Tensor responses = bank->forward(x, backend_options_);
      if (is_pooled_) {
        outputs.push_back((responses.mean(1, /*keepdim=*/true, at::kFloat) + 1e-3).sqrt());
        outputs.push_back(std::get<0>(responses.max(1, /*keepdim=*/true)));
      } else {
        outputs.push_back(responses);
      }
    }
    return at::cat(outputs, 2).unsqueeze(2).unflatten(0, {batch.size(0), batch.size(1)});
  }

 private:
  /// Adds a random multiple of the difference between each clip's mean pose and the previous
  /// clip's. The mean pose identifies the subject more than the action, so perturbing it
  /// discourages the model from relying on it.
  Tensor apply_drift(const Tensor& batch) const {
    // A missing joint is all zeros: it remains zero, and is excluded from the mean pose.
    const Tensor present = batch.abs().amax(4, /*keepdim=*/true).sign(),
                 frame_count = present.sum(2, /*keepdim=*/true),
                 mean_pose = batch.sum(2, /*keepdim=*/true) / frame_count.clamp_min(1);
    return batch + drift_ * at::randn({batch.size(0), 1, 1, 1, 1}, batch.options()) *
                       ((mean_pose - mean_pose.roll(1, 0)) * frame_count.roll(1, 0).sign()) *
                       present;
  }

  nn::BackendOptions backend_options_;
  bool is_pooled_;
  double limit_, drift_;
  std::shared_ptr<nn::BatchNorm> input_norm_;
  std::vector<std::shared_ptr<DilatedFilters>> banks_;
};

SKELBENCH_TORCH_PLUGIN(FilterBank, "filter_bank")
