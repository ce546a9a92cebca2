// Tensors for portable plugins: the host owns them and runs the operations, with autograd.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "call.hpp"

namespace skelbench {

/// A handle that is valid until the call that created it returns. A handle from Setup::parameter or
/// Setup::buffer is valid for the component's lifetime.
class Tensor {
 public:
  Tensor() = default;
  explicit Tensor(sb_tensor* handle) : handle_(handle) {}

  /// Allocates float32 zeros in host memory.
  static Tensor zeros(const std::vector<int64_t>& shape) {
    sb_tensor* handle = nullptr;
    detail::call_host(&sb_host::zeros, static_cast<int32_t>(shape.size()), shape.data(), &handle);
    return Tensor(handle);
  }

  sb_tensor* handle() const { return handle_; }

  DLTensor view() const {
    DLTensor view;
    detail::call_host(&sb_host::view, handle_, &view);
    return view;
  }

  /// Returns the size of `axis`. A negative `axis` counts from the last axis.
  int64_t size(int axis) const {
    const DLTensor dl_tensor = view();
    if (axis < -dl_tensor.ndim || axis >= dl_tensor.ndim)
      throw std::out_of_range("axis " + std::to_string(axis) +
                              " is out of range for a tensor of rank " +
                              std::to_string(dl_tensor.ndim));
    return dl_tensor.shape[axis < 0 ? axis + dl_tensor.ndim : axis];
  }

  /// Returns the elements of a contiguous float32 tensor in host memory, such as one made by
  /// zeros().
  std::span<float> values() const {
    const DLTensor dl_tensor = view();
    bool is_supported = dl_tensor.device.device_type == kDLCPU &&
                        dl_tensor.dtype.code == kDLFloat && dl_tensor.dtype.bits == 32;
    size_t count = 1;
    for (int axis = dl_tensor.ndim; axis-- > 0; count *= dl_tensor.shape[axis])
      is_supported &=
          dl_tensor.shape[axis] == 1 || dl_tensor.strides[axis] == static_cast<int64_t>(count);
    if (!is_supported && count > 0)
      throw std::logic_error("values() requires a contiguous float32 tensor in host memory");
    return {static_cast<float*>(dl_tensor.data), count};
  }

 private:
  sb_tensor* handle_ = nullptr;
};

namespace detail {

inline sb_value to_value(bool flag) { return {SB_FLAG, 0, {.integer = flag ? 1 : 0}}; }
inline sb_value to_value(std::integral auto number) {
  return {SB_INTEGER, 0, {.integer = static_cast<int64_t>(number)}};
}
inline sb_value to_value(double number) { return {SB_REAL, 0, {.real = number}}; }
inline sb_value to_value(const char* text) { return {SB_TEXT, 0, {.text = text}}; }
inline sb_value to_value(std::nullptr_t) { return {SB_NONE, 0, {}}; }
inline sb_value to_value(Tensor tensor) { return {SB_TENSOR, 0, {.tensor = tensor.handle()}}; }
inline sb_value to_value(const std::vector<sb_value>& items) {
  return {SB_LIST, static_cast<int32_t>(items.size()), {.items = items.data()}};
}

}  // namespace detail

/// Returns a list argument for op(), as in op("permute", x, list(0, 2, 1)).
template <class... Items>
std::vector<sb_value> list(const Items&... items) {
  return {detail::to_value(items)...};
}

namespace detail {

template <class... Arguments>
sb_value invoke(const char* name, const Arguments&... arguments) {
  const std::array<sb_value, sizeof...(Arguments)> values{to_value(arguments)...};
  sb_value result{};
  call_host(&sb_host::invoke, name, values.data(), static_cast<int32_t>(values.size()), &result);
  return result;
}

}  // namespace detail

/// Runs an operation, as in op("select.int", x, 0, 2), and returns its first tensor.
template <class... Arguments>
Tensor op(const char* name, const Arguments&... arguments) {
  sb_value result = detail::invoke(name, arguments...);
  if (result.type == SB_LIST && result.count > 0) result = result.as.items[0];
  return Tensor(result.type == SB_TENSOR ? result.as.tensor : nullptr);
}

/// Runs an operation that returns several tensors, as in ops("chunk", x, 2).
template <class... Arguments>
std::vector<Tensor> ops(const char* name, const Arguments&... arguments) {
  const sb_value result = detail::invoke(name, arguments...);
  if (result.type != SB_LIST)
    throw std::logic_error(std::string(name) + " returns a single tensor; use op(), not ops()");
  std::vector<Tensor> tensors;
  for (const sb_value& item : std::span(result.as.items, result.count))
    tensors.emplace_back(item.as.tensor);
  return tensors;
}

inline Tensor operator+(Tensor a, Tensor b) { return op("add.Tensor", a, b); }
inline Tensor operator-(Tensor a, Tensor b) { return op("sub.Tensor", a, b); }
inline Tensor operator*(Tensor a, Tensor b) { return op("mul.Tensor", a, b); }
inline Tensor operator/(Tensor a, Tensor b) { return op("div.Tensor", a, b); }
inline Tensor operator+(Tensor a, double b) { return op("add.Scalar", a, b); }
inline Tensor operator-(Tensor a, double b) { return op("sub.Scalar", a, b); }
inline Tensor operator*(Tensor a, double b) { return op("mul.Scalar", a, b); }
inline Tensor operator/(Tensor a, double b) { return op("div.Scalar", a, b); }
inline Tensor operator-(Tensor a) { return op("neg", a); }

/// Logs a one-element tensor to the run's metric `name`.
inline void record(const std::string& name, Tensor value) {
  detail::call_host(&sb_host::record, name.c_str(), value.handle());
}

/// Records a view selector's `points` [batch, persons, points, dimensions] for reports to draw.
inline void show_points(Tensor points) {
  detail::call_host(&sb_host::show_points, points.handle());
}

}  // namespace skelbench
