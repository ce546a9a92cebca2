#include <limits>

#include "head.hpp"

using namespace skelbench;

/// MoCo v2 (He et al. 2020, Chen et al. 2020). The EMA model encodes the last view of each take as
/// its key. The other views are queries, contrasted against the keys of the batch and of a queue.
/// Queued keys of the query's own take are masked out, so the queue may be longer than an epoch.
class Moco : public TorchObjective {
 public:
  static constexpr const char* summary =
      "Contrasts views against a queue of keys from an EMA encoder";
  static constexpr uint64_t promises = SB_REPLAYABLE;
  static constexpr uint64_t needs = SB_NEEDS_VIEWS;

  static void describe(Options& options) {
    options.real("temperature", 0.07, "Softmax temperature; divides the cosine similarities")
        .above(0);
    options.real("momentum", 0.999, "EMA decay of the key encoder, per step").within(0, 1);
    options.integer("queue", 16384, "Number of past keys kept as negatives").within(1, 1 << 20);
    ProjectionHead::describe(options, /*default_output_width=*/128);
  }

  explicit Moco(const Setup& setup)
      : temperature_(setup.real("temperature")),
        momentum_(setup.real("momentum")),
        head_(nn::add_module<ProjectionHead>(*this, "head", setup)),
        ema_head_(nn::add_module<ProjectionHead>(*this, "slow_head", setup)),
        queue_(register_buffer("queue", at::zeros({setup.integer("queue"), head_->output_width}))),
        queue_sample_ids_(register_buffer("owners", at::full({queue_.size(0)}, -1, at::kLong))),
        enqueued_count_(register_buffer("next", at::zeros({}, at::kLong))) {
    for (const Tensor& parameter : ema_head_->parameters()) parameter.set_requires_grad(false);
    update_ema_head(0);
    setup.set_momentum(momentum_);
    setup.add_loss("contrast");
  }

  Tensor losses(const Batch& batch) const {
    if (is_training()) update_ema_head(momentum_);
    const Tensor keys = ema_head_->forward(batch.keys), queries = head_->forward(batch.features);
    const Tensor is_excluded =
        (queue_sample_ids_ < 0) | (queue_sample_ids_ == batch.samples.unsqueeze(1));
    const Tensor queue_similarities =
        queries.matmul(queue_.t().clone())
            .masked_fill(is_excluded, -std::numeric_limits<double>::infinity());
    const Tensor logits = at::cat({queries.matmul(keys.t()), queue_similarities}, 2) / temperature_;
    if (is_training()) enqueue(keys, batch.samples);
    return -logits.log_softmax(2).diagonal(0, 1, 2).mean().unsqueeze(0);
  }

 private:
  void update_ema_head(double momentum) const {
    const std::vector<Tensor> trained_parameters = head_->parameters(),
                              ema_parameters = ema_head_->parameters();
    for (size_t i = 0; i < ema_parameters.size(); ++i)
      ema_parameters[i].lerp_(trained_parameters[i].detach(), 1 - momentum);
  }

  void enqueue(const Tensor& keys, const Tensor& samples) const {
    const int64_t count = std::min(keys.size(0), queue_.size(0));
    const Tensor slot_indices =
        (enqueued_count_ + at::arange(count, enqueued_count_.options())) % queue_.size(0);
    queue_.index_put_({slot_indices}, keys.narrow(0, 0, count));
    queue_sample_ids_.index_put_({slot_indices}, samples.narrow(0, 0, count));
    enqueued_count_.add_(count);
  }

  double temperature_, momentum_;
  std::shared_ptr<ProjectionHead> head_, ema_head_;
  /// A ring buffer: the keys, their sample IDs (-1 in an empty slot), and the total number
  /// enqueued.
  Tensor queue_, queue_sample_ids_, enqueued_count_;
};

SKELBENCH_TORCH_PLUGIN(Moco, "moco")
