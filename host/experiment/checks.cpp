#include "experiment/checks.hpp"

#include <set>

#include "algorithms/algorithms.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "data/formats.hpp"

namespace skelbench {
namespace {

/// Returns the number of leaked clips: test clips that are also in `train_clips`. If the two sets
/// cannot be compared, counts all test clips if `keep_duplicates`, and otherwise throws
/// SettingError for `key`.
size_t count_leaked_clips(const ClipIdentities& train_clips, const SplitStatistics& test_data,
                          bool keep_duplicates, const char* key) {
  if (train_clips.can_recognize(*test_data.dataset, test_data.split.test))
    return train_clips.count_matches(*test_data.dataset, test_data.split.test);
  if (keep_duplicates) return test_data.split.test.size();
  throw SettingError(
      key,
      "the NTU clips of an npz without names cannot be matched with those of another "
      "format, so the scored clips may have been trained on; set the data format option `names`, "
      "or set keep_duplicates=true on the scored data");
}

}  // namespace

void check_training(const CellConfig& config, const Declaration& objective,
                    const SplitStatistics& train_data) {
  const SplitSummary& summary = train_data.summary;
  if (config.seeds.empty() || std::set(std::from_range, config.seeds).size() != config.seeds.size())
    throw SettingError("seeds", "seeds must list at least one seed, with no duplicates");
  if (objective.needs_labels && summary.train_labelled == 0) {
    throw SettingError("train.objective", "{} needs labels, and no training clip has one",
                       objective.name);
  }
  if (!objective.needs_views || config.train.epochs == 0) return;
  if (config.train.batch < 2 || summary.train_takes < 2) {
    throw SettingError("train.batch",
                       "{} contrasts different takes, so train.batch must be at least 2",
                       objective.name);
  }
  if (config.train.positives == PositiveSource::kCameras &&
      summary.train_takes == summary.train_clips) {
    throw SettingError("train.positives",
                       "train.positives is cameras, but no two training clips are known to belong "
                       "to the same take{}; set train.positives=augmentations",
                       get_format(config.data.format.name).takes_hint);
  }
}

void check_protocols(const CellConfig& config, const Declaration& objective,
                     const SplitStatistics& train_data, const SplitStatistics& test_data) {
  for (const ComponentConfig& entry : config.evaluate) {
    const Protocol& protocol = get_protocol(entry.name);
    try {
      if (protocol.validate != nullptr) protocol.validate(objective, train_data, test_data);
    } catch (const InputError& error) {
      throw SettingError("evaluate." + entry.name, "{}", error.what());
    }
    const bool needs_train_labels = protocol.classifier != ClassifierSource::kObjective;
    if (protocol.scores_classes &&
        (test_data.summary.test_labelled == 0 ||
         (needs_train_labels && test_data.summary.train_labelled == 0))) {
      throw SettingError(
          "evaluate." + entry.name,
          "{} needs labelled clips in both splits; to train without scoring, set evaluate to []",
          entry.name);
    }
  }
}

size_t check_transfer(const DataConfig& transfer, const SplitStatistics& train_data,
                      const SplitStatistics& test_data) {
  if (const std::string difference =
          describe_schema_difference(*train_data.dataset, *test_data.dataset);
      !difference.empty())
    throw SettingError("transfer", "the transfer data {}", difference);
  ClipIdentities train_clips;
  train_clips.add(*train_data.dataset, train_data.split.train);
  const size_t leaked_count =
      count_leaked_clips(train_clips, test_data, transfer.keep_duplicates, "transfer");
  if (leaked_count > 0 && !transfer.keep_duplicates) {
    throw SettingError(
        "transfer",
        "the training split has {} of the transfer data; choose disjoint splits, or set "
        "transfer.keep_duplicates=true",
        format_count(leaked_count, "test clip"));
  }
  return leaked_count;
}

size_t check_initial_weights(const Lineage& lineage, const DataConfig& test_config,
                             const SplitStatistics& test_data) {
  if (lineage.is_external && test_config.split.name == "auto") {
    throw SettingError("model.weights",
                       "these weights come from an external checkpoint, so the split cannot be "
                       "auto; set the split that the checkpoint was trained on, as in split: xsub");
  }
  if (!lineage.incomplete_reason.empty()) {
    if (test_config.keep_duplicates) return test_data.split.test.size();
    throw SettingError("model.weights",
                       "the clips that these weights were trained on cannot be determined ({}); "
                       "retrain the weights, or set keep_duplicates=true on the scored data",
                       lineage.incomplete_reason);
  }
  const size_t leaked_count =
      count_leaked_clips(lineage.clips, test_data, test_config.keep_duplicates, "model.weights");
  if (leaked_count > 0 && !test_config.keep_duplicates) {
    throw SettingError(
        "model.weights",
        "these weights were trained on {} that would be scored; choose a disjoint split, or set "
        "keep_duplicates=true on the scored data",
        format_count(leaked_count, "clip"));
  }
  return leaked_count;
}

}  // namespace skelbench
