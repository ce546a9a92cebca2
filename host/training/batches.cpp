#include "training/batches.hpp"

#include <ATen/ATen.h>

namespace skelbench {
namespace {

Poses view_as_poses(const at::Tensor& clip) {
  return {clip.data_ptr<float>(), clip.size(0), clip.size(1), clip.size(2), clip.size(3)};
}

using Transforms = std::vector<std::unique_ptr<Component>>;

Transforms create_transforms(const StageContext& context, const std::string& key_prefix,
                             const std::vector<ComponentConfig>& configs) {
  Transforms transforms;
  for (const ComponentConfig& config : configs) {
    transforms.push_back(context.create_component("augmentation", key_prefix + config.name, config,
                                                  context.get_clip_shape(), at::kCPU));
  }
  return transforms;
}

void apply_transforms(at::Tensor& clip, const Transforms& transforms, Seed seed) {
  for (const auto& transform : transforms)
    clip = transform->forward(clip, {true, seed[transform->name()]}).to(at::kFloat).contiguous();
}

}  // namespace

ClipLoader::ClipLoader(const StageContext& context, const std::vector<ComponentConfig>& corruptions)
    : context_(context),
      preprocessor_(context.dataset, context.config.data),
      augmentations_(create_transforms(context, "train.augment.", context.config.train.augment)),
      corruptions_(create_transforms(context, "corrupt.", corruptions)) {}

at::Tensor ClipLoader::load_augmented_clips(std::span<const int64_t> clips,
                                            std::span<const Seed> seeds) const {
  const at::NoGradGuard no_grad;
  const auto [persons, frames, joints, channels] = context_.get_clip_shape();
  at::Tensor batch = at::empty({std::ssize(clips), persons, frames, joints, channels},
                               at::TensorOptions().pinned_memory(context_.device.is_cuda()));
  for (int64_t index = 0; index < std::ssize(clips); ++index) {
    const ClipInfo& info = context_.dataset.clips[clips[index]];
    at::Tensor clip = at::empty(
        {persons, preprocessor_.count_used_frames(info, !seeds.empty()), joints, channels});
    preprocessor_.load(context_.dataset, info, view_as_poses(clip));
    apply_transforms(clip, corruptions_, context_.seed["corrupt"][info.content_hash]);
    preprocessor_.normalize(view_as_poses(clip));
    if (!seeds.empty()) apply_transforms(clip, augmentations_, seeds[index]);
    const Poses output = view_as_poses(batch[index]);
    std::fill_n(output.data, output.size(), 0.0F);
    preprocessor_.write_model_input(view_as_poses(clip), output);
  }
  return batch;
}

Sampler::Sampler(const StageContext& context, const Indices& train_clips, bool by_take,
                 bool with_labels)
    : context_(context), loader_(context), with_labels_(with_labels) {
  const Indices usable_clips =
      with_labels ? filter_labelled(context.dataset, train_clips) : train_clips;
  if (by_take) {
    samples_ = context.dataset.group_by_take(usable_clips);
  } else {
    for (const int64_t clip : usable_clips) samples_.push_back({clip});
  }
  batch_size_ = std::min(context.config.train.batch, std::ssize(samples_));
}

Batch Sampler::load_batch(int64_t step) {
  const int64_t view_count = context_.config.train.views;
  const bool across_cameras = context_.config.train.positives == PositiveSource::kCameras;
  const int64_t epoch = step / get_steps_per_epoch(),
                first = step % get_steps_per_epoch() * batch_size_;
  if (std::exchange(shuffled_epoch_, epoch) != epoch) {
    order_ = Random(context_.seed["order"][epoch]).permutation(samples_.size());
  }
  Indices clips(view_count * batch_size_);
  std::vector<Seed> seeds(clips.size());
  for (int64_t index = 0; index < batch_size_; ++index) {
    const Indices& take = samples_[order_[first + index]];
    const Seed seed = context_.seed["sample"][epoch][order_[first + index]];
    const Indices camera_order = Random(seed["cameras"]).permutation(take.size());
    for (int64_t view = 0; view < view_count; ++view) {
      clips[view * batch_size_ + index] =
          take[camera_order[across_cameras ? view % take.size() : 0]];
      seeds[view * batch_size_ + index] = seed[view];
    }
  }
  // Copies from pinned memory to a GPU are asynchronous.
  const auto pin_for_gpu = [&](const at::Tensor& tensor) {
    return context_.device.is_cuda() ? tensor.pin_memory() : tensor;
  };
  return {loader_.load_augmented_clips(clips, seeds),
          with_labels_
              ? pin_for_gpu(get_labels(context_.dataset, std::span(clips).first(batch_size_)))
              : at::Tensor(),
          pin_for_gpu(at::tensor(at::IntArrayRef(order_).slice(first, batch_size_)))};
}

at::Tensor get_labels(const Dataset& dataset, std::span<const int64_t> clips) {
  Indices labels;
  for (const int64_t clip : clips) labels.push_back(dataset.clips[clip].label);
  return at::tensor(labels, at::kLong);
}

}  // namespace skelbench
