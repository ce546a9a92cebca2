// Torch plugins: ordinary torch::nn modules. They load only on a host with the same LibTorch.
#pragma once

#include <torch/nn/module.h>
#include <torch/version.h>

#include "cpp/adapter.hpp"

namespace skelbench {

/// Base of torch components. The host manages the parameters and buffers that the module has when
/// its constructor returns, so register them all in the constructor.
class TorchModule : public torch::nn::Module {
 public:
  using Tensor = at::Tensor;

  /// Returns the weight decay multiplier of the parameter with this qualified name.
  virtual double decay(const std::string& /*name*/) const { return 1; }

  static Tensor from_handle(sb_tensor* handle) {
    if (handle == nullptr) return {};
    sb_call* call = detail::current_call;
    return *static_cast<const Tensor*>(call->host->unwrap(call, handle));
  }

  static sb_tensor* to_handle(const Tensor& tensor) {
    sb_tensor* handle = nullptr;
    detail::call_host(&sb_host::wrap, static_cast<const void*>(&tensor), &handle);
    return handle;
  }

  /// Logs a one-element tensor to the run's metric `name`.
  static void record(const std::string& name, const Tensor& value) {
    skelbench::record(name, to_portable(value));
  }

  /// Records a view selector's `points` [batch, persons, points, dimensions] for reports to draw.
  static void show_points(const Tensor& points) { skelbench::show_points(to_portable(points)); }

  void register_state(const Setup& setup) const {
    for (const auto& item : named_parameters()) {
      if (item->requires_grad()) {
        setup.parameter(item.key(), to_portable(*item), decay(item.key()));
      } else {
        setup.buffer(item.key(), to_portable(*item));
      }
    }
    for (const auto& item : named_buffers()) setup.buffer(item.key(), to_portable(*item));
  }

  void begin_call() {
    if (is_training() != Portable::is_training()) train(Portable::is_training());
  }

 private:
  static skelbench::Tensor to_portable(const Tensor& tensor) {
    return skelbench::Tensor(to_handle(tensor));
  }
};

using TorchViewSelector = Component<SB_VIEW_SELECTOR, TorchModule>;
using TorchEncoder = Component<SB_ENCODER, TorchModule>;
using TorchPartitioner = Component<SB_PARTITIONER, TorchModule>;
using TorchObjective = Component<SB_OBJECTIVE, TorchModule>;
using TorchCombiner = Component<SB_COMBINER, TorchModule>;

}  // namespace skelbench

/// Exports `Class` as this plugin's component. Experiments refer to it by `name`.
#define SKELBENCH_TORCH_PLUGIN(Class, name)                                                       \
  SKELBENCH_DETAIL_PLUGIN(                                                                        \
      Class, name, TORCH_VERSION_MAJOR * 10000 + TORCH_VERSION_MINOR * 100 + TORCH_VERSION_PATCH, \
      _GLIBCXX_USE_CXX11_ABI)
