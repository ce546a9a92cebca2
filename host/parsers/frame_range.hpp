#pragma once

#include "parsers/lines.hpp"

namespace skelbench {

/// The frames of a recording that form a clip. Indices are zero-based, and `end` is exclusive.
struct FrameRange {
  int64_t start = 0;
  /// If unset, the clip extends to the last frame.
  std::optional<int64_t> end;

  /// Returns `end`, or `frame_count` if `end` is unset. Throws ParseError unless a recording of
  /// `frame_count` frames contains the range.
  int64_t resolve_end(int64_t frame_count) const {
    if ((start > 0 && start >= frame_count) || end > frame_count) {
      throw ParseError(0,
                       "{} is {}, but the recording has {} frames; start and end count frames from "
                       "0, and end is exclusive",
                       end > frame_count ? "end" : "start",
                       end > frame_count ? end.value_or(0) : start, frame_count);
    }
    return end.value_or(frame_count);
  }
};

}  // namespace skelbench
