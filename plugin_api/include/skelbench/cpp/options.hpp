// Declaring a component's options.
#pragma once

#include <deque>

#include "tensor.hpp"

namespace skelbench {

/// The declaration of one option. The bounds of a list option apply to each item.
class Option {
 public:
  Option& at_least(double bound) { return set_bound(SB_AT_LEAST, option_.lower, bound); }
  Option& above(double bound) { return set_bound(SB_ABOVE, option_.lower, bound); }
  Option& at_most(double bound) { return set_bound(SB_AT_MOST, option_.upper, bound); }
  Option& below(double bound) { return set_bound(SB_BELOW, option_.upper, bound); }
  Option& within(double lower, double upper) { return at_least(lower).at_most(upper); }

 private:
  friend class Options;

  Option& set_bound(uint32_t bound_flag, double& field, double bound) {
    option_.bounds |= bound_flag;
    field = bound;
    return *this;
  }

  sb_option option_{};
  std::vector<sb_value> items_;
  std::vector<const char*> choices_;
};

/// Passed to a component's describe(). Every string must outlive that call; use string literals.
class Options {
 public:
  Option& flag(const char* name, bool default_value, const char* help) {
    return add(SB_FLAG, name, detail::to_value(default_value), help);
  }
  Option& integer(const char* name, int64_t default_value, const char* help) {
    return add(SB_INTEGER, name, detail::to_value(default_value), help);
  }
  Option& real(const char* name, double default_value, const char* help) {
    return add(SB_REAL, name, detail::to_value(default_value), help);
  }
  Option& text(const char* name, const char* default_value, const char* help) {
    return add(SB_TEXT, name, detail::to_value(default_value), help);
  }
  /// Declares a string option that must be one of `choices`. The first choice is the default.
  Option& choice(const char* name, std::vector<const char*> choices, const char* help) {
    Option& option = text(name, choices.at(0), help);
    option.choices_ = std::move(choices);
    option.option_.choices = option.choices_.data();
    option.option_.choice_count = static_cast<uint32_t>(option.choices_.size());
    return option;
  }
  Option& integers(const char* name, const std::vector<int64_t>& default_value, const char* help) {
    return add_list(SB_INTEGER, name, default_value, help);
  }
  Option& reals(const char* name, const std::vector<double>& default_value, const char* help) {
    return add_list(SB_REAL, name, default_value, help);
  }
  Option& texts(const char* name, const std::vector<const char*>& default_value, const char* help) {
    return add_list(SB_TEXT, name, default_value, help);
  }

  void declare() const {
    for (const Option& option : options_)
      detail::call_host(&sb_host::declare_option, &option.option_);
  }

 private:
  Option& add(int32_t type, const char* name, sb_value default_value, const char* help) {
    Option& option = options_.emplace_back();
    option.option_ = {sizeof(sb_option), type, name, help, default_value, 0, 0, 0, 0, nullptr};
    return option;
  }

  template <class Item>
  Option& add_list(int32_t type, const char* name, const std::vector<Item>& items,
                   const char* help) {
    Option& option = add(type, name, {}, help);
    for (const Item& item : items) option.items_.push_back(detail::to_value(item));
    option.option_.fallback = detail::to_value(option.items_);
    return option;
  }

  std::deque<Option> options_;
};

}  // namespace skelbench
