#pragma once

#include <set>

#include "config/split_statistics.hpp"

namespace skelbench {

/// Opens each of a grid's datasets once, and computes each split once.
class DatasetCatalog {
 public:
  /// `settings` is a serialized DataConfig, and the cache key. Returns the split that `data`
  /// selects. Throws SettingError, whose key starts with `section`, which is "data" or "transfer".
  const SplitStatistics& load_split(const Json& settings, const std::string& section);

  /// Messages for the user, such as the number of skipped clips.
  std::set<std::string> notes;

 private:
  const Dataset& load_dataset(const DataConfig& data);
  SplitStatistics compute_statistics(const Dataset& dataset, const DataConfig& data);

  std::map<Json, Dataset> datasets_;
  std::map<std::pair<const Dataset*, Json>, SplitStatistics> splits_;
  /// The results of load_split(), keyed by DataConfig, so that each config is validated once.
  std::map<Json, const SplitStatistics*> validated_sections_;
};

}  // namespace skelbench
