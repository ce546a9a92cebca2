// The host's side of one call into a plugin.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/grad_mode.h>
#include <skelbench/plugin.h>

#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <set>

#include "base/declaration.hpp"
#include "base/random.hpp"

struct sb_tensor {
  at::Tensor tensor;
};

namespace skelbench {

/// A parameter or buffer that a component has registered.
struct StateTensor {
  std::string name;
  at::Tensor value;
  bool trainable = false;
  /// Multiplies the optimiser's weight decay.
  double decay = 0;
};

/// The scalars that components record during a step, by metric name.
using MetricValues = std::map<std::string, at::Tensor>;

/// Maps the tensor names in third-party checkpoints to a component's own names.
struct ExternalNames {
  /// Pairs of an external prefix and the component's prefix.
  std::vector<std::pair<std::string, std::string>> renamed_prefixes;
  std::vector<std::string> ignored_patterns;
};

/// The options that a component reads during `create`, and everything that it registers.
struct Registration {
  Json options;
  std::vector<StateTensor> state;
  /// The plugin's handles to `state`. A deque keeps their addresses stable.
  std::deque<sb_tensor> state_handles;
  sb_shape output{};
  std::vector<std::string> loss_names;
  std::optional<double> momentum;
  ExternalNames external_names;
};

/// Records which host functions components call. `active` is set only by `plugins check`, which is
/// single-threaded.
struct HostApiUsage {
  static inline HostApiUsage* active = nullptr;

  std::set<std::string> operations;
  /// A component called `apply`.
  bool uses_custom_function = false;
  /// A component called `zeros`, `uniform` or `normal`, which run on the CPU.
  bool uses_host_memory = false;
};

struct ForwardContext {
  bool training = false;
  Seed seed;
  /// If not null, receives the values passed to `record`.
  MetricValues* metrics = nullptr;
  /// If not null, receives the tensor that a view selector passes to `show_points`.
  at::Tensor* points = nullptr;
};

/// Owns the tensors and lists that the plugin receives or creates during one call.
struct Call {
  explicit Call(const ForwardContext& context = {});
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  /// Returns a handle that is valid until the call ends, or nullptr for an undefined tensor.
  sb_tensor* retain_tensor(at::Tensor tensor);
  sb_value retain_list(std::vector<sb_value> items);

  /// Throws std::runtime_error, with the plugin's message, unless `status` is SB_OK.
  void check_status(sb_status status) const;

  sb_call abi;
  Random random;
  MetricValues* metrics;
  at::Tensor* points;
  /// Set only during `describe`.
  std::vector<Option>* declared_options = nullptr;
  /// Set only during `create`.
  Registration* registration = nullptr;
  /// Set for augmentations, which run on another thread concurrently with the training step, and so
  /// must not use LibTorch's global random generator.
  bool uses_private_generator = false;
  std::string error;
  std::list<sb_tensor> tensors;
  std::list<std::vector<sb_value>> lists;
};

/// Returns a copy of `source`, an ABI struct that has a `size` field. Fields added after the
/// plugin's ABI version are zero.
template <class Struct>
Struct read_versioned_struct(const Struct* source) {
  if (source == nullptr) throw std::invalid_argument("expected a pointer to a struct, got null");
  Struct copy{};
  std::memcpy(&copy, source, std::min<size_t>(source->size, sizeof(Struct)));
  return copy;
}

/// Returns `name`, or throws unless it is lower-case letters, digits and underscores.
std::string validate_plugin_name(const char* name);

/// Dereferences a handle from a plugin. Throws std::invalid_argument if it is null.
const at::Tensor& get_tensor(const sb_tensor* handle);

/// Returns a non-owning view, which must not outlive `tensor`.
DLTensor make_dlpack_view(const at::Tensor& tensor);

/// Returns the exception's message, without LibTorch's C++ backtrace or Python-specific hints.
std::string get_error_message(const std::exception& error);

}  // namespace skelbench
