#pragma once

#include "data/data_config.hpp"
#include "data/importer.hpp"

namespace skelbench {

/// The files that a format found at a path, before they are parsed.
struct DataSource {
  /// The cache is rebuilt when one of these is added, removed or modified.
  std::vector<std::string> files;
  std::function<void(Importer&)> read;
};

/// The input of DataFormat::find_source.
struct SourceQuery {
  const SourceConfig& config;
  fs::path path;
  /// `path` if it is a file; otherwise the files under it, unsorted.
  const std::vector<std::string>& files;
};

/// A value of data.format. Each is defined by one file in readers/.
struct DataFormat {
  /// If the options include the flag `normalize`, the format can map 2D keypoints to [-1, 1].
  Declaration declaration;
  /// Finds this format's files. The result's `files` is empty if the path has no such data.
  DataSource (*find_source)(const SourceQuery&);
  /// Describes the expected files in error messages. Empty if the format reads no files.
  std::string file_description;
  /// The person count per clip in the format's published data sets, including zero padding; 0 if it
  /// varies.
  int persons = 0;
  /// The default built-in layout of individual clip files passed to a model that was trained on
  /// this format; empty if none.
  std::string layout;
  /// The name of the option that selects a subset of the clips; empty if none.
  std::string subset_option;
  /// Text appended to the error message that reports that the clips' takes are unknown.
  std::string takes_hint;
  /// Maps each option added after version 0.2 to the value that applies if a stored `data` section
  /// lacks that option.
  Json original_options = Json::object();
};

/// Returns all formats, in the order in which detection tries them.
const std::vector<DataFormat>& get_formats();

/// Returns the format called `name`. Throws InputError if there is none.
const DataFormat& get_format(const std::string& name);

/// Returns the layout that data.layout selects; nullopt for "auto".
std::optional<Layout> load_selected_layout(const SourceConfig& config);

/// The files under data.path, listed once for both format detection and opening.
class DataFiles {
 public:
  explicit DataFiles(const SourceConfig& config);

  const std::vector<std::string>& get_files() const { return files_; }
  /// Returns messages about the directories that were not searched.
  const std::vector<std::string>& get_notes() const { return notes_; }

  /// Returns the first format that finds a source among the files, or nullptr.
  const DataFormat* find_format(SourceConfig config) const;
  /// Returns the name of the format that find_format() finds. Throws InputError if it finds none.
  std::string detect_format(const SourceConfig& config) const;

  /// Loads the data set from the cache, importing it first if the cache is out of date. Throws
  /// SettingError if there is no such data, or on read errors unless `skip_damaged` is set.
  Dataset open(const SourceConfig& config) const;

 private:
  std::string path_;
  std::vector<std::string> files_, notes_;
};

/// Opens the data set that `config` describes; see DataFiles::open().
Dataset open_dataset(const DataConfig& config);

}  // namespace skelbench
