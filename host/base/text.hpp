#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace skelbench {

/// Returns the suffix of an error message about an unknown `name`: `; did you mean "width"?` if one
/// of `candidates` is similar, otherwise the list of candidates.
std::string format_suggestion(std::string_view name, const std::vector<std::string>& candidates);

/// Parses all of `text` as a finite number, such as 3, -0.5 or 1E-3.
std::optional<double> parse_number(std::string_view text);

std::vector<std::string> split(std::string_view text, char separator);

/// Compares `a` and `b` in natural order, in which digits compare as numbers: "2" precedes "10".
bool natural_less(const std::string& a, const std::string& b);

/// Formats `seconds` as "42s", "3m05s" or "2h10m".
std::string format_duration(double seconds);

/// Formats `bytes` with a decimal unit, as in "12 kB" or "3.4 GB".
std::string format_bytes(size_t bytes);

/// Quotes `text` if the shell would not otherwise read it as one literal argument.
std::string quote_shell_argument(const std::string& text);

/// Returns `name`, or throws InputError unless it is lower-case letters, digits and underscores.
std::string validate_name(std::string name);

/// Formats an integer-encoded `version`: 21401 becomes "2.14.1".
std::string format_version(unsigned version);

/// Formats `count` followed by the singular or plural of `noun`, as in "1 run" or "2 runs".
std::string format_count(size_t count, std::string_view noun);

/// Returns the first element of each pair, such as a map's keys.
template <class Pairs>
std::vector<std::string> get_keys(const Pairs& pairs) {
  std::vector<std::string> keys;
  keys.reserve(pairs.size());
  for (const auto& [key, value] : pairs) keys.emplace_back(key);
  return keys;
}

/// Returns the `name` member of each item.
template <class Items>
std::vector<std::string> get_names(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

}  // namespace skelbench
