// The base classes. A component derives from one, and has:
//
//   static constexpr const char* summary      one line for `plugins list`
//   static void describe(Options&)            if it has options
//   a constructor from const Setup&           if it needs one
//   the member function listed for its kind below
//
// abi/component.h gives the shapes.
#pragma once

#include "options.hpp"
#include "setup.hpp"

namespace skelbench {

/// The C++ form of sb_batch. `TensorType` is skelbench::Tensor or at::Tensor.
template <class TensorType>
struct BatchOf {
  TensorType clips, map, features, labels, samples, keys;
  std::vector<TensorType> parts;
};

/// Base of portable components: tensors are opaque handles, and state is registered through Setup.
struct Portable {
  using Tensor = skelbench::Tensor;

  static Tensor from_handle(sb_tensor* handle) { return Tensor(handle); }
  static sb_tensor* to_handle(Tensor tensor) { return tensor.handle(); }
  static bool is_training() { return detail::current_call->training != 0; }

  void register_state(const Setup& /*setup*/) {}
  void begin_call() {}
};

template <int32_t Kind, class Base>
struct Component : Base {
  using Batch = BatchOf<typename Base::Tensor>;

  static constexpr int32_t kind = Kind;
  /// An objective redeclares this with its SB_NEEDS_ flags.
  static constexpr uint64_t needs = 0;
  /// Redeclare as SB_REPLAYABLE if the component supports CUDA graph capture: see abi/component.h.
  static constexpr uint64_t promises = 0;

  static void describe(Options& /*options*/) {}
};

/// Clip apply(const Clip&, Random&)
using Augmentation = Component<SB_AUGMENTATION, Portable>;
/// Tensor forward(Tensor batch)
using ViewSelector = Component<SB_VIEW_SELECTOR, Portable>;
/// Tensor forward(Tensor batch)
using Encoder = Component<SB_ENCODER, Portable>;
/// Tensor weights()
using Partitioner = Component<SB_PARTITIONER, Portable>;
/// Tensor losses(const Batch&), and optionally Tensor classify(Tensor features)
using Objective = Component<SB_OBJECTIVE, Portable>;
/// Tensor forward(Tensor losses)
using Combiner = Component<SB_COMBINER, Portable>;

}  // namespace skelbench
