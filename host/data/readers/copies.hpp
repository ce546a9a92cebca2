// Handles duplicate files in formats that identify a clip by its file name, which may occur in
// several directories.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "parsers/lines.hpp"

namespace skelbench {

/// Returns parse(read_text(0)), where read_text(index) reads paths[index] and all `paths` have the
/// same file name. Throws InputError unless `is_equal` holds for their parsed contents; line
/// endings may therefore differ.
template <class ReadText, class Parse, class IsEqual = std::equal_to<>>
auto parse_same_name_files(const std::vector<std::string>& paths, const ReadText& read_text,
                           const Parse& parse, const IsEqual& is_equal = {}) {
  const std::string text = with_file_context(paths[0], [&] { return read_text(0); });
  auto content = with_file_context(paths[0], [&] { return parse(text); });
  for (size_t index = 1; index < paths.size(); ++index) {
    with_file_context(paths[index], [&] {
      const std::string copy = read_text(index);
      if (copy == text || is_equal(content, parse(copy))) return;
      throw ParseError(0, "it has the same name as {}, but different content; remove one of them",
                       paths[0]);
    });
  }
  return content;
}

}  // namespace skelbench
