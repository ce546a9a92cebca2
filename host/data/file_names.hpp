// File name matching. A pattern is in lower case, matches either letter case, and has '#' for a
// digit.
#pragma once

#include <string_view>

namespace skelbench {

/// Returns the part of `path` after the last slash.
std::string_view get_file_name(std::string_view path);

/// Returns whether the file name in `path` starts with a dot, like .DS_Store or the ._ files that
/// macOS adds to archives.
inline bool is_hidden(std::string_view path) { return get_file_name(path).starts_with('.'); }

bool matches_pattern(std::string_view name, std::string_view pattern);

inline bool starts_with_pattern(std::string_view name, std::string_view pattern) {
  return matches_pattern(name.substr(0, pattern.size()), pattern);
}

/// Returns the first substring of `name` that matches `pattern`; empty if there is none.
std::string_view find_pattern(std::string_view name, std::string_view pattern);

bool has_extension(std::string_view path, std::string_view extension);

}  // namespace skelbench
