#include "loader/component.hpp"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <ranges>

#include "loader/crash_context.hpp"
#include "loader/library.hpp"

namespace skelbench {
namespace {

std::vector<const char*> to_c_strings(const std::vector<std::string>& strings) {
  return strings | std::views::transform(&std::string::c_str) | std::ranges::to<std::vector>();
}

}  // namespace

Component::Component(const sb_component& abi, Json options, const ComponentSetup& setup, Seed seed)
    : abi_(abi),
      class_count_(std::ssize(setup.data.classes)),
      label_(CrashContext::intern_label(get_kind_name(abi.kind) + " " + abi.name)),
      registration_{.options = std::move(options), .output = setup.input} {
  const Layout& layout = setup.data.layout;
  const std::vector<const char*> joints = to_c_strings(layout.joints),
                                 names = to_c_strings(setup.names);
  const sb_layout abi_layout{sizeof(sb_layout),     static_cast<int32_t>(joints.size()),
                             setup.data.dimensions, static_cast<int32_t>(layout.part_names.size()),
                             layout.name.c_str(),   joints.data(),
                             layout.parents.data(), layout.parts.data(),
                             layout.mirrors.data()};
  const sb_setup abi_setup{sizeof(sb_setup),
                           static_cast<int32_t>(class_count_),
                           &abi_layout,
                           setup.clip,
                           setup.input,
                           setup.views,
                           static_cast<int32_t>(names.size()),
                           names.data(),
                           setup.aligned ? 1 : 0};
  at::manual_seed(seed.value());
  const CrashContext crash_context(label_);
  Call call({.training = true, .seed = seed});
  call.registration = &registration_;
  try {
    if (abi_.create != nullptr) call.check_status(abi_.create(&call.abi, &abi_setup, &self_));
    if (abi_.kind == SB_OBJECTIVE && loss_names().empty())
      throw std::logic_error("an objective must call `add_loss` during `create`");
    if (momentum() && !needs(SB_NEEDS_VIEWS))
      throw std::logic_error("only an objective with views can set a momentum");
    const auto [persons, frames, joint_count, channels] = output();
    if (std::min({persons, frames, joint_count, channels}) < 1)
      throw std::logic_error("every size of the output shape must be at least 1");
  } catch (const std::exception& error) {
    throw_with_label(error);
  }
}

Component::~Component() {
  const CrashContext crash_context(label_);
  if (abi_.destroy != nullptr) abi_.destroy(self_);
}

void Component::throw_with_label(const std::exception& error) const {
  throw std::runtime_error(fmt::format("{}: {}", label_, get_error_message(error)));
}

at::Tensor Component::call_method(const ForwardContext& context, at::IntArrayRef expected_shape,
                                  c10::function_ref<sb_status(Call&, sb_tensor**)> method) const {
  try {
    const CrashContext crash_context(label_);
    Call call(context);
    call.uses_private_generator = abi_.kind == SB_AUGMENTATION;
    sb_tensor* handle = nullptr;
    call.check_status(method(call, &handle));
    const at::Tensor& result = get_tensor(handle);
    const auto matches_size = [](int64_t size, int64_t expected_size) {
      return expected_size < 0 ? size > 0 : size == expected_size;
    };
    if (!std::ranges::equal(result.sizes(), expected_shape, matches_size) ||
        !result.is_floating_point()) {
      throw std::runtime_error(
          fmt::format("returned {} [{}], expected floats [{}]", c10::toString(result.scalar_type()),
                      fmt::join(result.sizes(), ", "), fmt::join(expected_shape, ", ")));
    }
    return result;
  } catch (const std::exception& error) {
    throw_with_label(error);
  }
}

at::Tensor Component::forward(const at::Tensor& input, const ForwardContext& context) const {
  const auto [persons, frames, joints, channels] = output();
  std::vector<int64_t> expected_shape;
  if (abi_.kind == SB_AUGMENTATION) {
    expected_shape = {input.size(0), -1, input.size(2), input.size(3)};
  } else if (abi_.kind != SB_COMBINER) {
    expected_shape = {input.size(0), persons, frames, joints, channels};
  }
  return call_method(context, expected_shape, [&](Call& call, sb_tensor** result) {
    return abi_.forward(self_, &call.abi, call.retain_tensor(input), result);
  });
}

at::Tensor Component::partition(const ForwardContext& context) const {
  at::Tensor weights = call_method(
      context, {-1, output().frames, output().joints},
      [&](Call& call, sb_tensor** result) { return abi_.partition(self_, &call.abi, result); });
  // Skipped on CUDA: `item()` synchronizes the stream.
  if (weights.is_cpu() && !((weights >= 0).all() & (weights.sum({1, 2}) > 0).all()).item<bool>())
    throw_with_label(std::runtime_error("a part has a negative weight, or no weight above 0"));
  return weights;
}

at::Tensor Component::compute_losses(const ObjectiveInput& input,
                                     const ForwardContext& context) const {
  return call_method(context, {std::ssize(loss_names())}, [&](Call& call, sb_tensor** result) {
    std::vector<sb_tensor*> parts;
    parts.reserve(input.parts.size());
    for (const at::Tensor& tensor : input.parts) parts.push_back(call.retain_tensor(tensor));
    const sb_batch batch{sizeof(sb_batch),
                         static_cast<int32_t>(parts.size()),
                         call.retain_tensor(input.clips),
                         call.retain_tensor(input.map),
                         call.retain_tensor(input.features),
                         parts.data(),
                         call.retain_tensor(input.labels),
                         call.retain_tensor(input.samples),
                         call.retain_tensor(input.keys)};
    return abi_.losses(self_, &call.abi, &batch, result);
  });
}

at::Tensor Component::classify(const at::Tensor& features) const {
  return call_method({}, {features.size(0), class_count_}, [&](Call& call, sb_tensor** result) {
    return abi_.classify(self_, &call.abi, call.retain_tensor(features), result);
  });
}

}  // namespace skelbench
