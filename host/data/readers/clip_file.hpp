// Reads a single clip from a .npy or CSV file.
#pragma once

#include "data/importer.hpp"
#include "parsers/frame_range.hpp"

namespace skelbench {

struct ClipFile {
  std::string path;
  /// Channels per joint, for a CSV whose header does not specify them; 0 if unknown.
  int64_t channels = 0;
  FrameRange range;
};

/// Returns the contents of `file`. Throws ParseError if it exceeds 256 MiB.
std::string read_csv_file(const std::string& file);

/// Returns the format of `file`, with `selected_layout` if it is set and an inferred layout
/// otherwise. Throws ParseError if the file is malformed or has no frames, and SettingError if no
/// layout can be inferred.
ClipFormat detect_clip_format(const ClipFile& file, const std::optional<Layout>& selected_layout);

/// Returns the most frequent result of detect(index) among the first few of `count` clips, so that
/// an outlier does not determine the format. If no clip is readable, throws SettingError with the
/// read errors.
ClipFormat detect_majority_format(size_t count, const std::function<ClipFormat(size_t)>& detect);

/// Reads the values of `file` into `clip`, with the joints in the layout's order. Throws ParseError
/// unless the file has the `expected` format.
void read_clip_file(const ClipFile& file, const ClipFormat& expected, RawClip& clip);

}  // namespace skelbench
