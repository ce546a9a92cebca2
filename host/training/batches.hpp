#pragma once

#include "data/preprocessor.hpp"
#include "training/stage_context.hpp"

namespace skelbench {

struct Batch {
  /// [views * samples, persons, frames, joints, channels], ordered by view and then by sample.
  at::Tensor clips;
  /// Each sample's class index; undefined unless the objective needs labels.
  at::Tensor labels;
  /// Each sample's index, which is the same in every epoch.
  at::Tensor samples;
};

/// Converts recorded clips to the model's input, [clips, persons, frames, joints, channels].
class ClipLoader {
 public:
  /// `corruptions` is the setting `corrupt`, which applies to test clips.
  explicit ClipLoader(const StageContext& context,
                      const std::vector<ComponentConfig>& corruptions = {});

  /// Loads `clips` without augmentation.
  at::Tensor load_clips(std::span<const int64_t> clips) const {
    return load_augmented_clips(clips, {});
  }
  /// Loads and augments `clips`, with one of `seeds` for each clip. Empty `seeds` disables
  /// augmentation.
  at::Tensor load_augmented_clips(std::span<const int64_t> clips,
                                  std::span<const Seed> seeds) const;

 private:
  const StageContext& context_;
  Preprocessor preprocessor_;
  std::vector<std::unique_ptr<Component>> augmentations_, corruptions_;
};

/// Produces the training batches. Each batch depends only on the seed and its step index.
///
/// A sample is a take if the objective uses views, and otherwise a clip. Each epoch shuffles the
/// samples and drops an incomplete last batch, so no batch contains a take twice.
class Sampler {
 public:
  Sampler(const StageContext& context, const Indices& train_clips, bool by_take, bool with_labels);

  int64_t get_steps_per_epoch() const { return std::ssize(samples_) / batch_size_; }
  int64_t get_clips_per_step() const { return batch_size_ * context_.config.train.views; }
  Batch load_batch(int64_t step);

 private:
  const StageContext& context_;
  ClipLoader loader_;
  std::vector<Indices> samples_;
  int64_t batch_size_;
  bool with_labels_;
  int64_t shuffled_epoch_ = -1;
  Indices order_;
};

at::Tensor get_labels(const Dataset& dataset, std::span<const int64_t> clips);

}  // namespace skelbench
