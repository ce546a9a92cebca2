#pragma once

#include <functional>
#include <mutex>

#include "data/data_config.hpp"
#include "data/dataset.hpp"
#include "data/layout_inference.hpp"

namespace skelbench {

/// A reader's output.
struct RawClip : ClipInfo {
  /// [persons, frames, joints, channels]. A joint with a coordinate that is not finite counts as
  /// missing, and a score that is not finite as 0.
  std::vector<float> values;
  /// The keys of Dataset::lists that contain the clip.
  std::vector<std::string> predefined_splits;
  /// The reason that is reported if the clip is skipped because it has no frames.
  std::string skip_reason = "it has no person in any frame";
};

struct ClipFormat {
  Layout layout;
  int64_t channels = 0;
  /// The number of coordinate channels; 0 if unspecified, or if any number is accepted.
  int dimensions = 0;
};

/// Streams a reader's clips into a cache file, so memory does not grow with the data.
class Importer {
 public:
  using Emit = std::function<void(RawClip)>;

  /// `layout` and `dimensions` are the settings data.layout (nullopt for "auto") and
  /// data.dimensions.
  Importer(const fs::path& cache_file, std::string progress_label, std::optional<Layout> layout,
           Dimensions dimensions);

  /// Returns the layout that data.layout selects, or nullopt for "auto".
  const std::optional<Layout>& get_selected_layout() const { return selected_layout_; }

  /// Sets the clips' `format` and class names; a class missing from `classes` is named by its
  /// index. One overload must be called before import_items(). Each throws SettingError if the
  /// layout or data.dimensions contradicts the data.
  void set_format(const ClipFormat& format, std::vector<std::string> classes = {});
  /// Sets the format with the built-in layout `format_layout`, unless data.layout overrides it.
  void set_format(int64_t joints, int64_t channels, const std::string& format_layout,
                  std::vector<std::string> classes = {});
  /// Sets the format with a layout inferred from `hints`, unless data.layout is set.
  void set_format(const LayoutHints& hints);

  /// Returns the number of coordinate channels. Requires a prior call to set_format().
  int get_dimensions() const { return dataset_.dimensions; }

  /// Returns the format that every clip must have. Requires a prior call to set_format().
  ClipFormat get_clip_format() const;

  void add_note(std::string note) { dataset_.notes.push_back(std::move(note)); }

  /// Calls read_item(index, emit) in parallel for each index below `item_count`. If a call throws,
  /// its message is added to Dataset::read_errors and the other items continue. The clips' order is
  /// deterministic. If items hold many clips each, pass the total `clip_count` for the progress
  /// bar.
  void import_items(size_t item_count, const std::function<void(size_t, const Emit&)>& read_item,
                    size_t clip_count = 0);

  /// Writes the index and renames the cache file to its final path. Throws AmbiguousLayout if the
  /// values contradict an inferred layout.
  void commit();

 private:
  /// Zeroes the invalid values of `clip`, removes its empty persons and frames, and moves its
  /// values to the cache file. Sets clip.frames to 0 if no frame has a person.
  void write_values(RawClip& clip);
  void add_to_index(RawClip clip);

  Dataset dataset_;
  std::string progress_label_;
  Dimensions dimensions_;
  std::optional<Layout> selected_layout_;
  AtomicFile file_;
  std::mutex mutex_;
  uint64_t floats_written_ = 0;
  /// Whether the third channel is read as a score only because the inferred layout is 2D.
  bool assumes_scores_ = false;
  /// A value of the third channel that is outside the range of scores.
  std::optional<float> invalid_score_;
};

}  // namespace skelbench
