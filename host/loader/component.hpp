#pragma once

#include <c10/util/FunctionRef.h>

#include "data/dataset.hpp"
#include "loader/call.hpp"

namespace skelbench {

/// The host-side equivalent of the plugin API's sb_setup.
struct ComponentSetup {
  const DatasetSchema& data;
  sb_shape clip, input;
  int views = 1;
  std::vector<std::string> names;
  bool aligned = false;
};

/// The host-side equivalent of the plugin API's sb_batch.
struct ObjectiveInput {
  at::Tensor clips, map, features, labels, samples, keys;
  std::vector<at::Tensor> parts;
};

/// One instance of a plugin's component. Its outputs are checked against the ABI contract, and
/// every error message starts with its kind and name.
class Component {
 public:
  /// Creates the instance. `options` must include the defaults. `seed` determines the initial
  /// state.
  Component(const sb_component& abi, Json options, const ComponentSetup& setup, Seed seed);
  Component(const Component&) = delete;
  Component& operator=(const Component&) = delete;
  ~Component();

  std::string name() const { return abi_.name; }
  bool needs(uint64_t flag) const { return (abi_.needs & flag) != 0; }
  bool is_replayable() const { return (abi_.promises & SB_REPLAYABLE) != 0; }
  bool has_classifier() const { return abi_.classify != nullptr; }
  const std::vector<StateTensor>& state() const { return registration_.state; }
  const sb_shape& output() const { return registration_.output; }
  const std::vector<std::string>& loss_names() const { return registration_.loss_names; }
  std::optional<double> momentum() const { return registration_.momentum; }
  const ExternalNames& get_external_names() const { return registration_.external_names; }

  at::Tensor forward(const at::Tensor& input, const ForwardContext& context) const;
  at::Tensor partition(const ForwardContext& context) const;
  at::Tensor compute_losses(const ObjectiveInput& input, const ForwardContext& context) const;
  at::Tensor classify(const at::Tensor& features) const;

 private:
  /// Calls `method` and checks its result against `expected_shape`, in which -1 matches any size
  /// above 0.
  at::Tensor call_method(const ForwardContext& context, at::IntArrayRef expected_shape,
                         c10::function_ref<sb_status(Call&, sb_tensor**)> method) const;
  [[noreturn]] void throw_with_label(const std::exception& error) const;

  sb_component abi_;
  void* self_ = nullptr;
  int64_t class_count_;
  /// The kind and name, such as "encoder shift_gcn". Valid until the process exits.
  const char* label_;
  Registration registration_;
};

}  // namespace skelbench
