#include "training/model.hpp"

#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>

#include "base/text.hpp"

namespace skelbench {
namespace {

/// Enables bf16 autocast in its scope if `enabled`. Components can query that state.
class AutocastGuard {
 public:
  AutocastGuard(at::DeviceType device, bool enabled) : device_(device) {
    at::autocast::set_autocast_dtype(device, at::kBFloat16);
    at::autocast::set_autocast_enabled(device, enabled);
  }
  AutocastGuard(const AutocastGuard&) = delete;
  AutocastGuard& operator=(const AutocastGuard&) = delete;
  ~AutocastGuard() {
    at::autocast::set_autocast_enabled(device_, false);
    at::autocast::clear_cache();
  }

 private:
  at::DeviceType device_;
};

ForwardContext derive_component_context(ForwardContext forward_context,
                                        std::string_view component_key) {
  forward_context.seed = forward_context.seed[component_key];
  return forward_context;
}

void append_state(std::vector<StateTensor>& states, const std::string& prefix,
                  const Component& component) {
  for (const StateTensor& state : component.state())
    states.emplace_back(state).name.insert(0, prefix + ".");
}

}  // namespace

Model::Backbone::Backbone(const StageContext& context)
    : selector(context.create_component("view_selector", "model.view_selector",
                                        context.config.model.view_selector,
                                        context.get_clip_shape(), context.device)),
      encoder(context.create_component("encoder", "model.encoder", context.config.model.encoder,
                                       selector->output(), context.device)) {}

at::Tensor Model::Backbone::encode(const at::Tensor& clips, const ForwardContext& forward_context,
                                   bool use_autocast) const {
  const at::Tensor selected =
      selector->forward(clips, derive_component_context(forward_context, "view_selector"));
  const AutocastGuard autocast(clips.device().type(), use_autocast);
  return encoder->forward(selected, derive_component_context(forward_context, "encoder"))
      .to(at::kFloat);
}

std::vector<StateTensor> Model::Backbone::get_state(const std::string& prefix) const {
  std::vector<StateTensor> states;
  append_state(states, prefix + "view_selector", *selector);
  append_state(states, prefix + "encoder", *encoder);
  return states;
}

Model::Model(const StageContext& context) : context_(context), backbone_(context) {
  const TrainConfig& train = context.config.train;
  const sb_shape& map_shape = backbone_.encoder->output();
  for (const ComponentConfig& partitioner : train.partitions) {
    partitioners_.push_back(context.create_component("partitioner",
                                                     "train.partitions." + partitioner.name,
                                                     partitioner, map_shape, context.device));
  }
  objective_ = context.create_component("objective", "train.objective", train.objective, map_shape,
                                        context.device, get_names(train.partitions));
  combiner_ = context.create_component("combiner", "train.combiner", train.combiner, map_shape,
                                       context.device, objective_->loss_names());
  if (objective_->momentum()) ema_backbone_.emplace(context);
}

bool Model::supports_cuda_graph() const {
  return backbone_.selector->is_replayable() && backbone_.encoder->is_replayable() &&
         objective_->is_replayable() && combiner_->is_replayable() &&
         std::ranges::all_of(partitioners_, &Component::is_replayable);
}

bool Model::uses_autocast() const {
  return context_.config.train.precision == Precision::kBf16 &&
         (!context_.device.is_cpu() || __builtin_cpu_supports("avx512bf16"));
}

std::vector<StateTensor> Model::get_state() const {
  std::vector<StateTensor> states = get_backbone_state();
  for (const auto& partitioner : partitioners_)
    append_state(states, "partitions." + partitioner->name(), *partitioner);
  append_state(states, "objective", *objective_);
  append_state(states, "combiner", *combiner_);
  if (ema_backbone_) {
    for (const StateTensor& state : ema_backbone_->get_state("slow_copy."))
      states.emplace_back(state).trainable = false;
  }
  return states;
}

ExternalNames Model::get_external_names() const {
  ExternalNames names = backbone_.encoder->get_external_names();
  std::ranges::copy(backbone_.selector->get_external_names().renamed_prefixes,
                    std::back_inserter(names.renamed_prefixes));
  std::ranges::copy(backbone_.selector->get_external_names().ignored_patterns,
                    std::back_inserter(names.ignored_patterns));
  return names;
}

void Model::update_ema_model(double momentum) const {
  if (!ema_backbone_) return;
  const at::NoGradGuard no_grad;
  const std::vector<StateTensor> online = get_backbone_state(), ema = ema_backbone_->get_state("");
  for (size_t i = 0; i < ema.size(); ++i) {
    if (momentum == 0) {
      ema[i].value.copy_(online[i].value);
    } else if (ema[i].trainable) {
      ema[i].value.lerp_(online[i].value, 1 - momentum);
    }
  }
}

void Model::pool_features(ObjectiveInput& input, int64_t view_count,
                          const ForwardContext& forward_context) const {
  // Global pooling is treated as one more part, so that a single matmul pools the feature map for
  // all parts. Persons are averaged, because their order differs between cameras.
  const at::Tensor& map = input.map;
  std::vector<at::Tensor> weights{at::ones({1, map.size(2), map.size(3)}, map.options())};
  std::vector<int64_t> part_counts{1};
  for (const auto& partitioner : partitioners_) {
    at::Tensor& part_weights = partition_weights_[partitioner.get()];
    if (!part_weights.defined() || part_weights.requires_grad() || !partitioner->is_replayable())
      part_weights =
          partitioner->partition(derive_component_context(forward_context, partitioner->name()))
              .to(map.options());
    weights.push_back(part_weights);
    part_counts.push_back(weights.back().size(0));
  }
  at::Tensor pooling = at::cat(weights).flatten(1).repeat({1, map.size(1)});
  pooling = pooling / pooling.sum(1, /*keepdim=*/true);
  const std::vector<at::Tensor> pooled =
      at::bmm(pooling.expand({map.size(0), -1, -1}), map.flatten(1, 3))
          .unflatten(0, {view_count, -1})
          .split_with_sizes(part_counts, 2);
  input.features = pooled[0].squeeze(2);
  input.parts.assign(pooled.begin() + 1, pooled.end());
}

at::Tensor Model::compute_loss(const Batch& batch, const ForwardContext& forward_context) const {
  ObjectiveInput input{.clips = batch.clips.to(context_.device, /*non_blocking=*/true)};
  if (batch.labels.defined())
    input.labels = batch.labels.to(context_.device, /*non_blocking=*/true);
  input.samples = batch.samples.to(context_.device, /*non_blocking=*/true);
  int64_t view_count = context_.config.train.views;
  if (ema_backbone_) {
    update_ema_model(objective_->momentum().value_or(0));
    const at::NoGradGuard no_grad;
    const int64_t query_count = --view_count * input.samples.size(0);
    input.keys =
        ema_backbone_
            ->encode(input.clips.slice(0, query_count),
                     {forward_context.training, forward_context.seed["slow_copy"]}, uses_autocast())
            .mean({1, 2, 3});
    input.clips = input.clips.slice(0, 0, query_count);
  }
  input.map = backbone_.encode(input.clips, forward_context, uses_autocast());
  pool_features(input, view_count, forward_context);
  const at::Tensor losses =
      objective_->compute_losses(input, derive_component_context(forward_context, "objective"));
  if (forward_context.metrics != nullptr) {
    int64_t index = 0;
    for (const std::string& name : objective_->loss_names())
      (*forward_context.metrics)["loss." + name] = losses.detach()[index++];
  }
  return combiner_->forward(losses, derive_component_context(forward_context, "combiner"));
}

at::Tensor Model::compute_features(const at::Tensor& clips,
                                   const ForwardContext& forward_context) const {
  return backbone_
      .encode(clips.to(context_.device, /*non_blocking=*/true), forward_context, uses_autocast())
      .mean({1, 2, 3});
}

at::Tensor Model::compute_fp32_features(const at::Tensor& clips) const {
  return backbone_.encode(clips.to(context_.device), {}, /*use_autocast=*/false).mean({1, 2, 3});
}

TensorMap get_tensors(const std::vector<StateTensor>& state) {
  TensorMap tensors;
  for (const StateTensor& item : state) tensors.emplace(item.name, item.value);
  return tensors;
}

void load_state(const std::vector<StateTensor>& state, const TensorMap& tensors) {
  for (const StateTensor& item : state) {
    const auto entry = tensors.find(item.name);
    if (entry == tensors.end() || entry->second.sizes() != item.value.sizes()) {
      throw std::runtime_error("the saved tensor " + item.name +
                               " is missing or has the wrong shape");
    }
    item.value.detach().copy_(entry->second);
  }
}

}  // namespace skelbench
