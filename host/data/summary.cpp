#include "data/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/split.hpp"

namespace skelbench {

nlohmann::ordered_json summarize_dataset(const Dataset& dataset, const DataConfig& config,
                                         bool with_split) {
  std::vector<int> frame_counts;
  std::vector<size_t> class_counts(dataset.classes.size());
  size_t unlabelled_count = 0;
  for (const ClipInfo& clip : dataset.clips) {
    frame_counts.push_back(clip.frames);
    ++(clip.label >= 0 ? class_counts[clip.label] : unlabelled_count);
  }
  std::ranges::sort(frame_counts);
  if (frame_counts.empty()) frame_counts.push_back(0);

  nlohmann::ordered_json summary{
      {"format", config.format.name},
      {"clips", dataset.clips.size()},
      {"takes", dataset.group_by_take(dataset.get_all_indices()).size()},
      {"classes", class_counts.size() - std::ranges::count(class_counts, 0)},
      {"unlabelled", unlabelled_count},
      {"layout", dataset.layout.name},
      {"joints", dataset.layout.joints.size()},
      {"dimensions", dataset.dimensions},
      {"channels", dataset.channels},
      {"persons", dataset.persons},
      {"frames",
       {{"min", frame_counts.front()},
        {"median", frame_counts[frame_counts.size() / 2]},
        {"max", frame_counts.back()}}},
      {"skipped", dataset.skipped.size() + dataset.read_errors.size()}};
  if (with_split) {
    const Split split = split_dataset(dataset, config);
    summary["train"] = split.train.size();
    summary["test"] = split.test.size();
    summary["duplicates_removed"] = split.duplicates_removed;
    summary["duplicates_kept"] = split.duplicates_kept;
    summary["notes"] = split.notes;
  }
  for (size_t label = 0; label < class_counts.size(); ++label) {
    if (class_counts[label] > 0) summary["by_class"][dataset.classes[label]] = class_counts[label];
  }
  for (const auto& [view, count] : count_clips_by(dataset, &ClipInfo::view))
    summary["by_view"][view] = count;
  if (const auto subjects = count_clips_by(dataset, &ClipInfo::subject); !subjects.empty())
    summary["by_subject"] = nlohmann::ordered_json::object_t(subjects.begin(), subjects.end());
  for (const auto& [name, clips] : dataset.predefined_splits) summary["lists"][name] = clips.size();
  auto& reasons = summary["skipped_because"] = dataset.read_errors;
  for (const auto& [name, reason] : dataset.skipped)
    reasons.push_back(fmt::format("{}: {}", name, reason));
  if (!dataset.notes.empty()) summary["ignored"] = dataset.notes;
  summary["digest"] = dataset.digest;
  return summary;
}

}  // namespace skelbench
