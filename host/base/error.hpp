#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace skelbench {

/// Invalid user input. The command prints the message and exits with status 2.
class InputError : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit InputError(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

/// An InputError caused by one setting. The caller looks up `key` to add the source location.
class SettingError : public InputError {
 public:
  template <class... Arguments>
  SettingError(std::string key, fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : InputError(format, std::forward<Arguments>(arguments)...), key_(std::move(key)) {}

  /// Returns the setting's dotted key, such as "train.batch".
  const std::string& key() const { return key_; }

 private:
  std::string key_;
};

}  // namespace skelbench
