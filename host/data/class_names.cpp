#include "data/class_names.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "parsers/words.hpp"

namespace skelbench {
namespace {

using Names = std::vector<std::string>;

constexpr int64_t kNoClass = -1;

/// Returns the index in `names` of each of `classes`, ignoring case; kNoClass if it is absent.
Indices find_class_indices_by_name(const Names& classes, const Names& names) {
  std::unordered_map<std::string, int64_t> by_name;
  for (int64_t index = 0; index < std::ssize(names); ++index)
    by_name.try_emplace(fold_case(names[index]), index);
  Indices indices;
  for (const std::string& name : classes) {
    const auto found = by_name.find(fold_case(name));
    indices.push_back(found == by_name.end() ? kNoClass : found->second);
  }
  return indices;
}

/// Returns the zero-based name index of each of `classes`, which are integer labels that start at 0
/// or 1 and use only some of the `name_count` names. Throws SettingError if the labels do not
/// determine whether numbering starts at 0 or 1.
Indices find_class_indices_by_number(const Names& classes, int64_t name_count) {
  Indices indices;
  for (const std::string& name : classes) indices.push_back(std::stoll(name));
  const auto [min_label, max_label] = std::ranges::minmax(indices);
  if (min_label == 0 && max_label < name_count) return indices;
  if (min_label == 0 || max_label != name_count) {
    throw SettingError("data.classes",
                       "data.classes lists {} names for {} labels from {} to {}, so the mapping is "
                       "ambiguous; give one name for each label that occurs",
                       name_count, classes.size(), min_label, max_label);
  }
  for (int64_t& index : indices) --index;
  return indices;
}

/// Returns the index in `names` (data.classes) of each of `classes`, matched by name, integer label
/// or position. Throws SettingError if there is no unambiguous mapping.
Indices map_classes_to_name_indices(const Names& classes, const Names& names) {
  if (names.size() < classes.size()) {
    throw SettingError("data.classes", "data.classes lists {}, but the data has {} classes",
                       format_count(names.size(), "name"), classes.size());
  }
  Indices by_name = find_class_indices_by_name(classes, names);
  const auto unmatched = std::ranges::find(by_name, kNoClass);
  if (unmatched == by_name.end()) return by_name;
  const bool are_numbers = std::ranges::all_of(
      classes, [](const std::string& name) { return is_digits(name) && name.size() < 10; });
  if (are_numbers && names.size() > classes.size())
    return find_class_indices_by_number(classes, std::ssize(names));
  Indices identity(classes.size());
  std::iota(identity.begin(), identity.end(), 0);
  const bool keeps_order = std::ranges::equal(
      by_name, identity,
      [](int64_t found, int64_t position) { return found == kNoClass || found == position; });
  if (names.size() == classes.size() && (are_numbers || keeps_order)) return identity;
  throw SettingError(
      "data.classes",
      "data.classes lacks the data's class {:?}; list every class by its name, or give "
      "{} names in the order that `data inspect` shows",
      classes[unmatched - by_name.begin()], classes.size());
}

}  // namespace

void apply_class_names(Dataset& dataset, const Names& names) {
  dataset.source_classes = dataset.classes;
  if (names.empty()) return;
  const Indices indices = map_classes_to_name_indices(dataset.classes, names);
  if (names.size() > dataset.classes.size())
    dataset.digest = compute_digest(serialize_json({dataset.digest, names.size()}));
  if (!indices.empty() &&
      (!std::ranges::is_sorted(indices) || indices.back() + 1 != std::ssize(indices)))
    dataset.digest = compute_digest(serialize_json({dataset.digest, indices}));
  for (ClipInfo& clip : dataset.clips) {
    if (clip.label >= 0) clip.label = static_cast<int>(indices[clip.label]);
  }
  dataset.source_classes.assign(names.size(), "");
  for (size_t label = 0; label < indices.size(); ++label)
    dataset.source_classes[indices[label]] = dataset.classes[label];
  dataset.classes = names;
}

Indices match_model_classes(const DatasetSchema& model, const Names& classes) {
  Names source_classes = model.source_classes;
  source_classes.resize(model.classes.size());
  // If the labels are indices, a class without training clips has its index as its label.
  const bool has_index_labels = std::ranges::all_of(source_classes, [&](const std::string& name) {
    return name.empty() || name == std::to_string(&name - source_classes.data());
  });
  if (has_index_labels && !model.source_classes.empty()) {
    for (size_t index = 0; index < source_classes.size(); ++index)
      source_classes[index] = std::to_string(index);
  }
  const Indices by_source = find_class_indices_by_name(classes, source_classes),
                by_name = find_class_indices_by_name(classes, model.classes);
  return std::ranges::count(by_source, kNoClass) <= std::ranges::count(by_name, kNoClass)
             ? by_source
             : by_name;
}

}  // namespace skelbench
