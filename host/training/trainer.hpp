#pragma once

#include <future>

#include "training/cuda_graph.hpp"
#include "training/model.hpp"
#include "training/optimizer.hpp"
#include "training/weight_average.hpp"

namespace skelbench {

/// Trains a model one step at a time. It reads only `train_clips`.
class Trainer {
 public:
  Trainer(const StageContext& context, const Model& model, const Indices& train_clips);

  int64_t get_steps_per_epoch() const { return sampler_.get_steps_per_epoch(); }
  int64_t get_total_steps() const { return total_steps_; }
  int64_t get_clips_per_step() const { return sampler_.get_clips_per_step(); }
  int64_t get_completed_steps() const { return *completed_steps_.const_data_ptr<int64_t>(); }

  /// Runs one optimization step. Throws Divergence, possibly a few steps after the loss exceeded
  /// its limit.
  void step();

  /// Returns each metric's mean since the last call. Throws Divergence if the loss or a parameter
  /// exceeds its limit.
  Json collect_metric_means();

  /// Returns all the state that is needed to resume training bit for bit.
  TensorMap make_checkpoint();
  /// Restores the state in `checkpoint`. Must be called before the first step.
  void load_checkpoint(const TensorMap& checkpoint);

 private:
  struct MetricSum {
    double sum = 0;
    int64_t count = 0;
  };

  std::vector<StateTensor> get_state() const;
  Seed get_step_seed() const { return context_.seed["step"][get_completed_steps()]; }
  /// Copies `pending_metrics_` from the device and adds them to `metric_sums_`.
  void flush_metrics();

  const StageContext& context_;
  const Model& model_;
  Sampler sampler_;
  Optimizer optimizer_;
  StepFunction forward_backward_;
  int64_t total_steps_;
  WeightAverage average_;
  at::Tensor completed_steps_, first_loss_;
  std::map<std::string, std::vector<at::Tensor>> pending_metrics_;
  std::map<std::string, MetricSum> metric_sums_;
  /// The next step's batch, prefetched on another thread during the previous step.
  std::future<Batch> next_batch_;
};

}  // namespace skelbench
