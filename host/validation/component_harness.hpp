#pragma once

#include "training/model.hpp"

namespace skelbench {

/// The shape of the synthetic clips that a component is tested on.
struct InputShape {
  const char* layout;
  int dimensions;
  int64_t person_count, frame_count;
};

/// One instance of a component, with synthetic inputs for its kind. The last person is absent from
/// the second half of the first clip, and from all of the second clip.
class ComponentHarness {
 public:
  /// Throws if the component rejects `input_shape`.
  ComponentHarness(const sb_component& abi, const Json& options, const InputShape& input_shape,
                   uint64_t seed, int64_t clip_count);

  const Component& component() const { return *component_; }
  /// Calls the component's main function. In evaluation, an objective's class scores, if any, are
  /// appended to its losses.
  at::Tensor run(bool training, uint64_t seed = 0) const;
  /// Returns the dot product of `output` with a fixed random tensor, as a loss to differentiate.
  static at::Tensor project_to_scalar(const at::Tensor& output);
  TensorMap copy_state() const;

  /// An input has `requires_grad` set if the component must propagate a gradient to it.
  TensorMap inputs;
  /// If set, run() calls it with the copies of `inputs` that were passed to the component.
  std::function<void(const TensorMap&)> after_run;

 private:
  int32_t kind_;
  DatasetSchema schema_;
  std::unique_ptr<Component> component_;
};

}  // namespace skelbench
