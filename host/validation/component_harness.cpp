#include "validation/component_harness.hpp"

#include <ATen/ATen.h>

namespace skelbench {
namespace {

constexpr int64_t kClassCount = 5, kPartCount = 3, kChannelCount = 12;

at::Tensor make_random_tensor(at::IntArrayRef shape, std::string_view name) {
  Random random(Seed(0)[name]);
  at::Tensor values = at::empty(shape);
  for (float& value : std::span(values.data_ptr<float>(), values.numel()))
    value = static_cast<float>(random.normal());
  return values;
}

at::Tensor make_random_batch(int64_t count, const sb_shape& shape, std::string_view name) {
  return make_random_tensor({count, shape.persons, shape.frames, shape.joints, shape.channels},
                            name);
}

}  // namespace

ComponentHarness::ComponentHarness(const sb_component& abi, const Json& options,
                                   const InputShape& input_shape, uint64_t seed, int64_t clip_count)
    : kind_(abi.kind),
      schema_{load_layout(input_shape.layout), input_shape.dimensions, 3,
              std::vector<std::string>(kClassCount)} {
  const sb_shape clip{input_shape.person_count, input_shape.frame_count,
                      std::ssize(schema_.layout.joints), 3};
  const sb_shape map{clip.persons, (clip.frames + 3) / 4, clip.joints, kChannelCount};
  const auto needs = [&](uint64_t flag) { return (abi.needs & flag) != 0; };
  const bool takes_feature_map =
      kind_ == SB_PARTITIONER || kind_ == SB_OBJECTIVE || kind_ == SB_COMBINER;
  ComponentSetup setup{schema_, clip, takes_feature_map ? map : clip,
                       kind_ != SB_OBJECTIVE || needs(SB_NEEDS_VIEWS) ? 2 : 1};
  if (kind_ == SB_COMBINER) setup.names = {"global", "temporal"};
  if (needs(SB_NEEDS_PARTS)) setup.names = {"temporal"};
  component_ = std::make_unique<Component>(abi, options, setup, Seed(seed));

  const int64_t views = kind_ == SB_OBJECTIVE && !component_->momentum() ? setup.views : 1;
  const at::Tensor batch = make_random_batch(views * clip_count, clip, "clips");
  batch[0][-1].slice(0, clip.frames / 2).zero_();
  if (clip_count > 1 && clip.persons > 1) batch[1][-1].zero_();
  if (kind_ == SB_AUGMENTATION) {
    inputs["clip"] = batch[clip.persons > 1 ? 1 % clip_count : 0].clone();
  } else if (kind_ == SB_COMBINER) {
    inputs["losses"] = at::tensor({1.5F, 0.7F}).requires_grad_();
  } else if (kind_ == SB_OBJECTIVE) {
    inputs = {{"clips", batch},
              {"map", make_random_batch(views * clip_count, map, "map").requires_grad_()},
              {"features",
               make_random_tensor({views, clip_count, kChannelCount}, "features").requires_grad_()},
              {"samples", at::arange(clip_count)}};
    if (needs(SB_NEEDS_LABELS)) inputs["labels"] = at::arange(clip_count) % kClassCount;
    if (needs(SB_NEEDS_PARTS))
      inputs["parts"] = make_random_tensor({views, clip_count, kPartCount, kChannelCount}, "parts")
                            .requires_grad_();
    if (component_->momentum())
      inputs["keys"] = make_random_tensor({clip_count, kChannelCount}, "keys");
  } else if (kind_ != SB_PARTITIONER) {
    inputs["batch"] = batch.requires_grad_(kind_ == SB_ENCODER);
  }
}

at::Tensor ComponentHarness::run(bool training, uint64_t seed) const {
  const at::AutoGradMode grad_mode(training && kind_ != SB_AUGMENTATION);
  const ForwardContext context{training || kind_ == SB_AUGMENTATION, Seed(seed)};
  at::manual_seed(seed);
  // The clones are non-leaf tensors, as in training, so autograd permits in-place writes to them.
  TensorMap input_copies;
  for (const auto& [name, tensor] : inputs) input_copies[name] = tensor.clone();
  at::Tensor output;
  if (kind_ == SB_PARTITIONER) {
    output = component_->partition(context);
  } else if (kind_ != SB_OBJECTIVE) {
    output = component_->forward(input_copies.begin()->second, context);
  } else {
    ObjectiveInput input{input_copies["clips"],  input_copies["map"],     input_copies["features"],
                         input_copies["labels"], input_copies["samples"], input_copies["keys"]};
    if (input_copies.contains("parts")) input.parts = {input_copies["parts"]};
    output = component_->compute_losses(input, context);
    if (!training && component_->has_classifier())
      output = at::cat({output, component_->classify(input.features[0]).flatten()});
  }
  if (after_run) after_run(input_copies);
  return output;
}

at::Tensor ComponentHarness::project_to_scalar(const at::Tensor& output) {
  return (output.to(at::kDouble) * make_random_tensor(output.sizes(), "probe")).sum();
}

TensorMap ComponentHarness::copy_state() const {
  TensorMap copies;
  for (const StateTensor& state : component_->state())
    copies[state.name] = state.value.detach().clone();
  return copies;
}

}  // namespace skelbench
