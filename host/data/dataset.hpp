#pragma once

#include <map>
#include <span>

#include "base/files.hpp"
#include "data/layout.hpp"

namespace skelbench {

/// The properties that all clips of a data set share.
struct DatasetSchema {
  Layout layout;
  /// The first `dimensions` channels are coordinates; any others are scores.
  int dimensions = 3, channels = 3;
  /// Class names, in label order.
  std::vector<std::string> classes;
  /// The maximum person count of any clip.
  int persons = 1;
  /// Each class's label in the source, before data.classes named it; empty if unknown.
  std::vector<std::string> source_classes;
};

void to_json(Json& json, const DatasetSchema& schema);
void from_json(const Json& json, DatasetSchema& schema);

/// Describes how `other` differs from `model`, as in "has 17 joints...". Returns an empty string if
/// the schemas are compatible.
std::string describe_schema_difference(const DatasetSchema& model, const DatasetSchema& other);

struct ClipInfo {
  std::string name;
  /// A class index, or -1 if the clip is unlabelled.
  int label = -1;
  /// Empty when unknown. Clips with the same non-empty `take` were recorded together.
  std::string subject, view, take;
  int persons = 1, frames = 0;
  /// The offset of the values in the cache file, in floats.
  uint64_t offset = 0;
  /// A hash of the values and the person count.
  uint64_t content_hash = 0;
};

struct SkippedClip {
  std::string name, reason;
};

using Indices = std::vector<int64_t>;

/// Imported clips: an index in memory, and values mapped from a cache file that processes share.
struct Dataset : DatasetSchema {
  std::vector<ClipInfo> clips;
  /// Whether neither the user nor the format specified the layout.
  bool is_layout_inferred = false;
  /// Named clip lists that the source defines, such as "xview_train".
  std::map<std::string, Indices> predefined_splits;
  /// Clips that have no person or are excluded by the source.
  std::vector<SkippedClip> skipped;
  /// One message, starting with its location, for each unreadable file or clip.
  std::vector<std::string> read_errors;
  /// Messages for the user about unused input.
  std::vector<std::string> notes;
  /// A hash of all content that affects training. It excludes the source's path.
  std::string digest;
  MappedFile file;

  /// Returns the values of `clip`, which are all finite, with the shape [clip.persons, clip.frames,
  /// joints, channels].
  std::span<const float> get_values(const ClipInfo& clip) const;

  /// Groups `indices` by take, in order of first appearance. A clip without a take is its own
  /// group.
  std::vector<Indices> group_by_take(const Indices& indices) const;

  Indices get_all_indices() const;
};

/// Returns the indices in `clips` whose clip has a label.
Indices filter_labelled(const Dataset& dataset, Indices clips);

/// Serializes the metadata of `dataset` as the index that follows the clips' values in a cache
/// file.
std::string encode_index(const Dataset& dataset);

/// Loads a data set from the cache `file`. Returns nullopt if it is missing, truncated or corrupt.
std::optional<Dataset> load_cache(const fs::path& file);

}  // namespace skelbench
