#include "experiment/dataset_catalog.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "data/formats.hpp"
#include "data/preprocessor.hpp"

namespace skelbench {

const SplitStatistics& DatasetCatalog::load_split(const Json& settings,
                                                  const std::string& section) {
  const SplitStatistics*& statistics = validated_sections_[settings];
  if (statistics != nullptr) return *statistics;
  const DataConfig data = settings;
  try {
    const Dataset& dataset = load_dataset(data);
    check_preprocessing(dataset, data);
    const std::pair key(&dataset, Json(static_cast<const SplitConfig&>(data)));
    if (!splits_.contains(key)) splits_.emplace(key, compute_statistics(dataset, data));
    statistics = &splits_.at(key);
    return *statistics;
  } catch (const SettingError& error) {
    throw SettingError(section + error.key().substr(error.key().find('.')), "{}", error.what());
  }
}

const Dataset& DatasetCatalog::load_dataset(const DataConfig& data) {
  const Json key = static_cast<const SourceConfig&>(data);
  if (datasets_.contains(key)) return datasets_.at(key);
  const Dataset& dataset = datasets_.emplace(key, open_dataset(data)).first->second;
  if (const size_t skipped_count = dataset.skipped.size() + dataset.read_errors.size();
      skipped_count > 0) {
    notes.insert(fmt::format("Skipped {}; `skelbench data inspect` lists the reasons.",
                             format_count(skipped_count, "clip")));
  }
  notes.insert_range(dataset.notes);
  if (dataset.is_layout_inferred) {
    notes.insert(
        fmt::format("Assuming that the {} joints are the layout {}, in {}D; data.layout and "
                    "data.dimensions override this.",
                    dataset.layout.joints.size(), dataset.layout.name, dataset.dimensions));
  }
  return dataset;
}

SplitStatistics DatasetCatalog::compute_statistics(const Dataset& dataset, const DataConfig& data) {
  const Split split = split_dataset(dataset, data);
  notes.insert_range(split.notes);
  return {&dataset,
          split,
          {.digest = dataset.digest,
           .split_digest = split.compute_digest(),
           .train_clips = split.train.size(),
           .train_takes = dataset.group_by_take(split.train).size(),
           .train_labelled = filter_labelled(dataset, split.train).size(),
           .test_labelled = filter_labelled(dataset, split.test).size(),
           .skipped = dataset.skipped.size() + dataset.read_errors.size(),
           .duplicates_removed = split.duplicates_removed,
           .duplicates_kept = split.duplicates_kept},
          find_multi_camera_takes(dataset, split).size()};
}

}  // namespace skelbench
