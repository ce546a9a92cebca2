// The argument of a component's constructor: shapes, option values and state registration.
#pragma once

#include <stdexcept>

#include "clip.hpp"

namespace skelbench {

/// Valid only inside the constructor. To reject an unsupported setup, throw an exception there.
class Setup {
 public:
  explicit Setup(const sb_setup& setup) : setup_(setup) {}

  const sb_layout& layout() const { return *setup_.layout; }
  /// Returns the shape of the model's input.
  const Shape& clip() const { return setup_.clip; }
  /// Returns the shape of this component's input, which is the feature map for a partitioner or an
  /// objective.
  const Shape& input() const { return setup_.input; }
  int64_t classes() const { return setup_.classes; }
  int64_t views() const { return setup_.views; }
  /// Returns whether clips are rotated so that the spine initially lies along z (y in 2D).
  bool aligned() const { return setup_.aligned != 0; }
  /// Returns the partitioner names for an objective, or the loss names for a combiner.
  std::vector<std::string> names() const {
    return {setup_.names, setup_.names + setup_.name_count};
  }

  bool flag(const char* name) const {
    return read_scalar<int64_t>(get_option(name), name, SB_FLAG) != 0;
  }
  int64_t integer(const char* name) const {
    return read_scalar<int64_t>(get_option(name), name, SB_INTEGER);
  }
  double real(const char* name) const {
    return read_scalar<double>(get_option(name), name, SB_REAL);
  }
  std::string text(const char* name) const {
    return read_scalar<std::string>(get_option(name), name, SB_TEXT);
  }
  std::vector<int64_t> integers(const char* name) const {
    return read_list<int64_t>(name, SB_INTEGER);
  }
  std::vector<double> reals(const char* name) const { return read_list<double>(name, SB_REAL); }
  std::vector<std::string> texts(const char* name) const {
    return read_list<std::string>(name, SB_TEXT);
  }

  /// Registers a trainable parameter. `decay` multiplies the optimiser's weight decay.
  Tensor parameter(const std::string& name, Tensor initial, double decay = 1) const {
    return add_state({sizeof(sb_state), 1, name.c_str(), initial.handle(), decay});
  }
  /// Registers a tensor that is saved and moved to the device with the parameters, but not trained.
  Tensor buffer(const std::string& name, Tensor initial) const {
    return add_state({sizeof(sb_state), 0, name.c_str(), initial.handle(), 0});
  }

  void set_output(const Shape& shape) const { detail::call_host(&sb_host::set_output, &shape); }
  void add_loss(const std::string& name) const {
    detail::call_host(&sb_host::add_loss, name.c_str());
  }
  /// abi/host.h documents set_momentum, rename_tensors and ignore_tensors.
  void set_momentum(double momentum) const { detail::call_host(&sb_host::set_momentum, momentum); }
  void rename_tensors(const char* source_prefix, const char* target_prefix) const {
    detail::call_host(&sb_host::rename_tensors, source_prefix, target_prefix);
  }
  void ignore_tensors(const char* pattern) const {
    detail::call_host(&sb_host::ignore_tensors, pattern);
  }

 private:
  static sb_value get_option(const char* name) {
    sb_value value{};
    detail::call_host(&sb_host::get_option, name, &value);
    return value;
  }

  static void check_type(const sb_value& value, const char* name, int32_t type) {
    if (value.type == type) return;
    throw std::logic_error(std::string("option \"") + name +
                           "\" is read as a type other than its declared type");
  }

  template <class Result>
  static Result read_scalar(const sb_value& value, const char* name, int32_t type) {
    check_type(value, name, type);
    if constexpr (std::same_as<Result, int64_t>) return value.as.integer;
    if constexpr (std::same_as<Result, double>) return value.as.real;
    if constexpr (std::same_as<Result, std::string>) return value.as.text;
  }

  template <class Item>
  static std::vector<Item> read_list(const char* name, int32_t type) {
    const sb_value value = get_option(name);
    check_type(value, name, SB_LIST);
    std::vector<Item> result;
    for (const sb_value& item : std::span(value.as.items, value.count)) {
      result.push_back(read_scalar<Item>(item, name, type));
    }
    return result;
  }

  static Tensor add_state(const sb_state& state) {
    sb_tensor* handle = nullptr;
    detail::call_host(&sb_host::add_state, &state, &handle);
    return Tensor(handle);
  }

  const sb_setup& setup_;
};

}  // namespace skelbench
