// Functions that the readers share.
#pragma once

#include "data/clip_names.hpp"
#include "data/file_names.hpp"
#include "data/formats.hpp"
#include "parsers/array.hpp"
#include "parsers/lines.hpp"

namespace skelbench {

/// Reads the frames in content["skeletons"], from an NW-UCLA file, into `clip`. Throws InputError
/// if they are malformed.
void read_nw_ucla_frames(const Json& content, RawClip& clip);

/// Returns query.path if it is a file with `extension`, or else the sorted files with `extension`
/// directly in that directory.
std::vector<std::string> find_files_with_extension(const SourceQuery& query,
                                                   std::string_view extension);

/// Returns a source that calls `read` with the only entry of `files`. Reading the source throws
/// SettingError if `files` has several entries.
DataSource make_single_file_source(std::vector<std::string> files,
                                   std::function<void(const std::string&, Importer&)> read);

/// Sets clip.name. For an NTU name, also sets the take, view, subject and official splits.
void set_clip_name(RawClip& clip, std::string_view name);

/// Copies `array` into `clip`. `order` lists the array's axes for persons, frames, joints and
/// channels. Throws ParseError if the joint or channel count differs.
void fill_clip(RawClip& clip, const Array& array, std::vector<int> order, int64_t joints,
               int64_t channels);

inline void fill_clip(RawClip& clip, ClipValues parsed) {
  clip.persons = parsed.persons;
  clip.frames = parsed.frames;
  clip.values = std::move(parsed.values);
}

/// Returns -1 (unlabelled) for a negative value. Throws ParseError unless `label` is an integer
/// below 1e9.
int validate_label(double label);

}  // namespace skelbench
