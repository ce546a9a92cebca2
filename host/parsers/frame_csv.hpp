// Parses a clip from a CSV file with a row for each frame, or for each person in each frame.
#pragma once

#include <string>

#include "parsers/frame_range.hpp"

namespace skelbench {

/// `values` has the shape [persons, frames, width], with NaN where a field or a person's row is
/// missing.
struct FrameTable : ClipValues {
  int64_t width = 0;
  /// The numbers of values and of coordinates per joint; 0 if no header names the axes. Otherwise a
  /// row has the shape [joints, channels], with x, y and z as the first channels.
  int channels = 0, dimensions = 0;
  /// The names in the header: one for each joint, or for each value in a row if `channels` is 0.
  std::vector<std::string> names;
};

/// Parses the frames in `range` from the CSV `text`. The header determines each column's role.
/// Without a header, every column is a value column, except a first column that contains row
/// numbers.
FrameTable parse_frame_csv(std::string_view text, const FrameRange& range = {});

}  // namespace skelbench
