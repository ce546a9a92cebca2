#pragma once

#include "training/batches.hpp"
#include "training/safetensors.hpp"

namespace skelbench {

/// A stage's components, connected as
/// view selector -> encoder -> partition and pool -> objective -> combiner.
/// The view selector and the encoder are the backbone.
class Model {
 public:
  explicit Model(const StageContext& context);

  const Component& get_objective() const { return *objective_; }

  /// Returns whether every component declares SB_REPLAYABLE.
  bool supports_cuda_graph() const;

  /// Returns whether the encoder runs under bf16 autocast. On a CPU without bf16 instructions it
  /// does not, since emulating bf16 is slower than fp32.
  bool uses_autocast() const;

  /// Returns all parameters and buffers, named as in "encoder.l1.gcn1.bn.weight".
  std::vector<StateTensor> get_state() const;
  std::vector<StateTensor> get_backbone_state() const { return backbone_.get_state(""); }
  /// Returns the rules that map an external checkpoint's tensor names to the backbone's.
  ExternalNames get_external_names() const;

  /// Sets each parameter of the EMA model to `momentum` * ema + (1 - `momentum`) * trained. Does
  /// nothing if the objective uses no EMA model. A `momentum` of 0 also copies the buffers.
  void update_ema_model(double momentum) const;

  /// Returns the combined loss of `batch`. Each named loss is also recorded as the metric
  /// "loss.NAME".
  at::Tensor compute_loss(const Batch& batch, const ForwardContext& forward_context) const;

  /// Returns the mean of each clip's feature map: [clips, channels].
  at::Tensor compute_features(const at::Tensor& clips,
                              const ForwardContext& forward_context = {}) const;
  /// Returns compute_features(clips) in evaluation mode and in fp32, regardless of train.precision.
  at::Tensor compute_fp32_features(const at::Tensor& clips) const;

 private:
  struct Backbone {
    explicit Backbone(const StageContext& context);

    std::vector<StateTensor> get_state(const std::string& prefix) const;
    /// Returns the feature map, in fp32.
    at::Tensor encode(const at::Tensor& clips, const ForwardContext& forward_context,
                      bool use_autocast) const;

    std::unique_ptr<Component> selector, encoder;
  };

  /// Sets `input.features` and `input.parts` from `input.map`.
  void pool_features(ObjectiveInput& input, int64_t view_count,
                     const ForwardContext& forward_context) const;

  const StageContext& context_;
  Backbone backbone_;
  std::optional<Backbone> ema_backbone_;
  std::unique_ptr<Component> objective_, combiner_;
  std::vector<std::unique_ptr<Component>> partitioners_;
  /// Each partitioner's last pooling weights, on the device. They are reused if they are constant.
  mutable std::map<const Component*, at::Tensor> partition_weights_;
};

TensorMap get_tensors(const std::vector<StateTensor>& state);

/// Copies `tensors` into `state`. Throws if one is missing or has a different shape.
void load_state(const std::vector<StateTensor>& state, const TensorMap& tensors);

}  // namespace skelbench
