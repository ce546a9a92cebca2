#pragma once

#include <string>

#include "parsers/frame_range.hpp"

namespace skelbench {

/// Any field except `path` may be empty. A marker such as NA is read as empty.
struct ManifestRow {
  int64_t line;
  /// The clip file's path, with forward slashes.
  std::string path;
  /// These fields are in Unicode NFC. Integers are normalized, so that 01 and 1.0 are both 1.
  std::string label, subject, view, take;
  /// "train", "val" or "test".
  std::string split;
  /// The frames that the columns start and end select.
  FrameRange range;
};

struct Manifest {
  std::vector<ManifestRow> rows;
  /// The names of the unrecognized columns that are not empty.
  std::vector<std::string> ignored_columns;
};

/// Parses the CSV `text`, whose header is the first row with a column named "path".
Manifest parse_manifest(std::string_view text);

/// Returns whether `text` has the header of a manifest rather than of a clip CSV. Does not validate
/// the rows.
bool has_manifest_header(std::string_view text);

}  // namespace skelbench
