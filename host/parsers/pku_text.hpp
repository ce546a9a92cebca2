#pragma once

#include <array>
#include <string>

#include "parsers/lines.hpp"

namespace skelbench {

/// The number of values per frame: 2 persons x 25 joints x 3 coordinates.
inline constexpr int64_t kPkuFrameSize = 150;

/// Parses an untrimmed recording. The result has the shape [frames, kPkuFrameSize].
std::vector<float> parse_pku_recording(std::string_view text);

struct PkuAction {
  /// `label` is zero-based. Frame numbers are one-based, with first_frame <= last_frame.
  int label, first_frame, last_frame;

  bool operator==(const PkuAction&) const = default;
};

/// Parses the `text` of a label file, and returns its actions sorted by `first_frame`.
std::vector<PkuAction> parse_pku_labels(std::string_view text);

/// Returns the names of the training recordings and of the test recordings.
std::array<std::vector<std::string>, 2> parse_pku_split(std::string_view text);

}  // namespace skelbench
