#include "training/trainer.hpp"

#include <ATen/ATen.h>
#include <fmt/format.h>

#include "algorithms/algorithms.hpp"

namespace skelbench {
namespace {

/// Reading a loss synchronizes the device, so divergence is checked only at this interval.
constexpr int64_t kStepsBetweenDivergenceChecks = 16;
/// Normalization layers keep the loss small however large the weights grow, so a parameter above
/// this magnitude also counts as divergence.
constexpr double kMaxParameterMagnitude = 1e4;
/// Prefixes the checkpoint tensors that hold each metric's sum and count in the current epoch.
const std::string kMetricPrefix = "trainer.curve.";

}  // namespace

Trainer::Trainer(const StageContext& context, const Model& model, const Indices& train_clips)
    : context_(context),
      model_(model),
      sampler_(context, train_clips, model.get_objective().needs(SB_NEEDS_VIEWS),
               model.get_objective().needs(SB_NEEDS_LABELS)),
      optimizer_(context.config.train.optimizer, model.get_state()),
      total_steps_(context.config.train.epochs * get_steps_per_epoch()),
      average_(model, context.config.train.average, total_steps_),
      completed_steps_(at::zeros({}, at::kLong)),
      first_loss_(at::zeros({}, at::dtype(at::kDouble).device(context.device))) {
  const bool has_parameters = std::ranges::any_of(model.get_state(), &StateTensor::trainable);
  forward_backward_ = [this, has_parameters](const Batch& batch) {
    MetricValues metrics;
    const at::Tensor loss = model_.compute_loss(batch, {true, get_step_seed(), &metrics});
    if (has_parameters) loss.backward();
    metrics["loss"] = loss.detach();
    return metrics;
  };
  if (context.execution.replay && context.device.is_cuda() && model.supports_cuda_graph())
    forward_backward_ = make_cuda_graph_step(forward_backward_, context.device, model.get_state());
}

void Trainer::step() {
  const int64_t step = get_completed_steps();
  const Batch batch = next_batch_.valid() ? next_batch_.get() : sampler_.load_batch(step);
  if (step + 1 < total_steps_) {
    next_batch_ =
        std::async(std::launch::async, [this, step] { return sampler_.load_batch(step + 1); });
  }

  at::manual_seed(get_step_seed().value());
  MetricValues metrics = forward_backward_(batch);
  const double lr_scale = get_schedule_scale(context_.config.train.schedule, step, total_steps_);
  optimizer_.step(lr_scale);
  metrics["lr"] = at::scalar_tensor(lr_scale * optimizer_.get_learning_rate(), at::kDouble);
  for (const auto& [name, value] : metrics) pending_metrics_[name].push_back(value);
  if (step == 0) first_loss_.copy_(metrics["loss"]);
  ++*completed_steps_.data_ptr<int64_t>();
  average_.update(get_completed_steps());
  if (get_completed_steps() % kStepsBetweenDivergenceChecks == 0) flush_metrics();
}

void Trainer::flush_metrics() {
  const double first_loss = first_loss_.item<double>();
  const double loss_limit = context_.config.train.divergence * std::max(1.0, std::abs(first_loss));
  for (const auto& [name, tensors] : std::exchange(pending_metrics_, {})) {
    const at::Tensor values = at::stack(tensors).to(at::kCPU, at::kDouble);
    for (const double value : std::span(values.const_data_ptr<double>(), values.numel())) {
      if (name == "loss" && !(std::abs(value) <= loss_limit)) {
        throw Divergence(fmt::format("the loss went from {:.3g} to {:.3g} in epoch {}", first_loss,
                                     value,
                                     (get_completed_steps() - 1) / get_steps_per_epoch() + 1));
      }
      metric_sums_[name].sum += value;
      ++metric_sums_[name].count;
    }
  }
}

Json Trainer::collect_metric_means() {
  flush_metrics();
  for (const StateTensor& state : model_.get_state()) {
    if (!state.trainable || state.value.numel() == 0) continue;
    const double max_magnitude = state.value.detach().abs().max().item<double>();
    if (!(max_magnitude <= kMaxParameterMagnitude)) {
      throw Divergence(fmt::format("{} reached {:.3g} in epoch {}", state.name, max_magnitude,
                                   get_completed_steps() / get_steps_per_epoch()));
    }
  }
  Json means;
  for (const auto& [name, metric] : std::exchange(metric_sums_, {}))
    means[name] = metric.sum / static_cast<double>(metric.count);
  return means;
}

TensorMap Trainer::make_checkpoint() {
  flush_metrics();
  TensorMap tensors = get_tensors(get_state());
  for (const auto& [name, metric] : metric_sums_)
    tensors[kMetricPrefix + name] =
        at::tensor({metric.sum, static_cast<double>(metric.count)}, at::kDouble);
  return tensors;
}

void Trainer::load_checkpoint(const TensorMap& checkpoint) {
  load_state(get_state(), checkpoint);
  for (const auto& [name, tensor] : checkpoint) {
    if (name.starts_with(kMetricPrefix))
      metric_sums_[name.substr(kMetricPrefix.size())] = {tensor[0].item<double>(),
                                                         tensor[1].item<int64_t>()};
  }
}

std::vector<StateTensor> Trainer::get_state() const {
  std::vector<StateTensor> states = model_.get_state();
  states.append_range(optimizer_.get_state());
  states.append_range(average_.get_state());
  states.push_back({"trainer.steps", completed_steps_});
  states.push_back({"trainer.first_loss", first_loss_});
  return states;
}

}  // namespace skelbench
