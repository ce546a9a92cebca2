#include "data/split.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "data/leaks.hpp"
#include "parsers/lines.hpp"

namespace skelbench {
namespace {

using Field = std::string ClipInfo::*;

Split partition_clips(const Indices& clips, const std::function<bool(int64_t)>& is_held_out) {
  Split split;
  for (const int64_t clip : clips) (is_held_out(clip) ? split.test : split.train).push_back(clip);
  return split;
}

/// Holds out the clips whose `field` is in `test_values`. If `test_values` is empty, uses the last
/// third of the field's distinct values.
Split split_by_field(const Dataset& dataset, Field field, const char* field_name,
                     std::vector<std::string> test_values) {
  const std::vector<std::string> values = get_keys(count_clips_by(dataset, field));
  if (values.empty()) {
    throw SettingError(
        "data.split", "cannot split by {0}: the dataset has no {0} metadata{1}", field_name,
        dataset.predefined_splits.empty() ? ""
                                          : "; set data.split=given to use its predefined split");
  }
  const bool is_default = test_values.empty();
  if (is_default)
    test_values.assign(values.end() - std::max<size_t>(1, values.size() / 3), values.end());
  for (const std::string& value : test_values) {
    if (std::ranges::count(values, value) == 0)
      throw SettingError("data.split.test", "the data has no {} \"{}\"{}", field_name, value,
                         format_suggestion(value, values));
  }
  const std::unordered_set<std::string> held_out(test_values.begin(), test_values.end());
  Split split = partition_clips(dataset.get_all_indices(), [&](int64_t clip) {
    return held_out.contains(dataset.clips[clip].*field);
  });
  // Unlabelled clips without the field are extra data for pre-training.
  const size_t unknown_count = std::erase_if(split.train, [&](int64_t clip) {
    return (dataset.clips[clip].*field).empty() && dataset.clips[clip].label >= 0;
  });
  if (unknown_count > 0) {
    split.notes.push_back(fmt::format(
        "Skipped {0} from training: the {1} is unknown and could be one of data.split.test.",
        format_count(unknown_count, "labelled clip"), field_name));
  }
  if (is_default)
    split.notes.push_back(
        fmt::format("Testing on {} {}; set data.split.test to override this default.", field_name,
                    fmt::join(test_values, ", ")));
  return split;
}

/// Returns the split into the clip lists `prefix` + "train" and `prefix` + "test" (or else "val"),
/// or nullopt if `dataset` lacks them.
std::optional<Split> find_predefined_split(const Dataset& dataset, const std::string& prefix) {
  for (const char* test : {"test", "val"}) {
    if (dataset.predefined_splits.contains(prefix + "train") &&
        dataset.predefined_splits.contains(prefix + test)) {
      return Split{dataset.predefined_splits.at(prefix + "train"),
                   dataset.predefined_splits.at(prefix + test)};
    }
  }
  return std::nullopt;
}

Split split_by_given_lists(const Dataset& dataset, const Json& options) {
  const auto get_list = [&](const char* option_name, std::string name) {
    if (name.empty())
      name =
          !dataset.predefined_splits.contains("test") && dataset.predefined_splits.contains("val")
              ? "val"
              : "test";
    if (dataset.predefined_splits.contains(name)) return dataset.predefined_splits.at(name);
    throw SettingError(std::string("data.split.") + option_name,
                       "the data has no list of clips called \"{}\"{}", name,
                       format_suggestion(name, get_keys(dataset.predefined_splits)));
  };
  return {get_list("train", options.at("train")), get_list("test", options.at("test"))};
}

/// Returns the indices of the clips that `file` names, one per line, with or without directories
/// and extension.
Indices read_clip_list(const Dataset& dataset, const std::string& file) {
  std::unordered_map<std::string, int64_t> by_name;
  constexpr int64_t kSkipped = -1, kAmbiguous = -2;
  const auto add_name = [&](const std::string& name, int64_t clip) {
    if (const auto [entry, is_new] = by_name.emplace(fs::path(name).stem(), clip); !is_new)
      entry->second = kAmbiguous;
    by_name[name] = clip;
  };
  for (const SkippedClip& clip : dataset.skipped) add_name(clip.name, kSkipped);
  for (const int64_t clip : dataset.get_all_indices()) add_name(dataset.clips[clip].name, clip);
  const auto find_clip = [&](const std::string& name) {
    return by_name.find(by_name.contains(name) ? name : fs::path(name).stem().string());
  };
  Indices clips;
  const std::string text = read_file(file);
  with_file_context(file, [&] {
    for (LineReader lines(text); const auto line = lines.next();) {
      std::string name(*line);
      std::ranges::replace(name, '\\', '/');
      if (!by_name.contains(name)) {
        // Spreadsheets add quotes and separators. A line with several paths is rejected, because
        // its stem would match only the last one.
        const auto is_separator = boost::is_any_of(" \t,;\"");
        boost::trim_if(name, is_separator);
        std::vector<std::string> parts;
        boost::split(parts, name, is_separator);
        std::erase_if(parts, [&](const auto& part) { return find_clip(part) == by_name.end(); });
        if (parts.size() > 1 && std::ranges::count(name, '/') > std::ranges::count(parts[0], '/'))
          throw ParseError(lines.line_number(),
                           "{:?} names several clips; put each on a separate line", name);
        if (name.empty()) continue;
      }
      const auto found = find_clip(name);
      if (found == by_name.end() || found->second == kAmbiguous) {
        throw ParseError(lines.line_number(), "{} clip is called {:?}",
                         found == by_name.end() ? "no" : "more than one", name);
      }
      if (found->second != kSkipped) clips.push_back(found->second);
    }
  });
  std::ranges::sort(clips);
  clips.erase(std::ranges::unique(clips).begin(), clips.end());
  return clips;
}

Split split_by_list_files(const Dataset& dataset, const Json& options) {
  if (format_value(options.at("test")).empty())
    throw SettingError(
        "data.split", "data.split=list requires data.split.test, the path of a file of clip names");
  const Indices test = read_clip_list(dataset, options.at("test"));
  if (!format_value(options.at("train")).empty())
    return {read_clip_list(dataset, options.at("train")), test};
  return partition_clips(dataset.get_all_indices(),
                         [&](int64_t clip) { return std::ranges::binary_search(test, clip); });
}

Split select_automatic_split(const Dataset& dataset) {
  for (const std::string name : {"", "xview", "xsub", "xset"}) {
    std::optional<Split> split = find_predefined_split(dataset, name.empty() ? "" : name + "_");
    if (!split) continue;
    if (!name.empty())
      split->notes.push_back(fmt::format("Using the split {}; data.split selects another.", name));
    return *split;
  }
  if (!dataset.predefined_splits.empty()) {
    throw SettingError(
        "data.split",
        "the dataset's predefined clip lists are {}; select two with data.split={{use: given, "
        "train: A, test: B}}, or set data.split to another method",
        fmt::join(get_keys(dataset.predefined_splits), ", "));
  }
  if (count_clips_by(dataset, &ClipInfo::view).size() > 1)
    return split_by_field(dataset, &ClipInfo::view, "view", {});
  if (count_clips_by(dataset, &ClipInfo::subject).size() > 1)
    return split_by_field(dataset, &ClipInfo::subject, "subject", {});
  throw SettingError("data.split",
                     "the dataset has no predefined split, and fewer than two views or subjects to "
                     "split by; set data.split to given, list or none");
}

Split make_split(const Dataset& dataset, const ComponentConfig& config) {
  const std::string& name = config.name;
  if (name == "auto") return select_automatic_split(dataset);
  if (name == "none") return {dataset.get_all_indices()};
  if (name == "given") return split_by_given_lists(dataset, config.options);
  if (name == "list") return split_by_list_files(dataset, config.options);
  const std::vector<std::string> test = config.options.value("test", Json::array());
  if (const std::optional<Split> predefined = find_predefined_split(dataset, name + "_");
      predefined && test.empty())
    return *predefined;
  if (name == "xset")
    throw SettingError("data.split",
                       "data.split=xset requires clips with both odd and even NTU setup numbers");
  return name == "xview" ? split_by_field(dataset, &ClipInfo::view, "view", test)
                         : split_by_field(dataset, &ClipInfo::subject, "subject", test);
}

/// Holds out a fraction of the training split's subjects, views or takes, independently of the
/// seed.
Split make_validation_split(const Dataset& dataset, const Indices& train,
                            const SplitConfig& config) {
  const std::string unit_name = Json(config.validate_by);
  const bool is_by_take = config.validate_by == ValidationUnit::kTake;
  const Field field = is_by_take                                    ? &ClipInfo::take
                      : config.validate_by == ValidationUnit::kView ? &ClipInfo::view
                                                                    : &ClipInfo::subject;
  const auto get_group = [&](int64_t index) {
    const ClipInfo& clip = dataset.clips[index];
    return is_by_take && clip.take.empty() ? Seed(clip.content_hash).value()
                                           : Seed()[clip.*field].value();
  };
  std::map<uint64_t, int64_t> fold_by_group;
  for (const int64_t clip : train) fold_by_group.emplace(get_group(clip), 0);
  if (fold_by_group.size() < 2)
    throw SettingError("data.validation",
                       "data.validate_by={0} requires at least two {0}s in the training split",
                       unit_name);
  const auto fold_size = std::clamp<int64_t>(std::lround(config.validation * fold_by_group.size()),
                                             1, std::ssize(fold_by_group) - 1);
  // The last fold includes the remainder.
  const int64_t fold_count =
      std::max(2L, std::lround(static_cast<double>(fold_by_group.size()) / fold_size));
  if (config.fold > fold_count)
    throw SettingError("data.fold", "the training split's {} {}s make only {} folds",
                       fold_by_group.size(), unit_name, fold_count);
  int64_t group_index = 0;
  for (auto& [group, fold] : fold_by_group)
    fold = std::min(fold_count, 1 + group_index++ / fold_size);
  Split split = partition_clips(
      train, [&](int64_t clip) { return fold_by_group.at(get_group(clip)) == config.fold; });
  if (!is_by_take) {
    std::set<std::string, decltype(&natural_less)> names(natural_less);
    for (const int64_t clip : split.test) names.insert(dataset.clips[clip].*field);
    split.notes.push_back(fmt::format("Validating on {} {}, which is fold {} of {}.", unit_name,
                                      fmt::join(names, ", "), config.fold, fold_count));
  }
  return split;
}

/// Adds a note to `split` if a test class has no training clip, since that limits the top-1
/// accuracy.
void add_unseen_class_note(const Dataset& dataset, Split& split) {
  std::set<int> training_labels, unseen_labels;
  for (const int64_t clip : filter_labelled(dataset, split.train))
    training_labels.insert(dataset.clips[clip].label);
  const Indices labelled_test_clips = filter_labelled(dataset, split.test);
  size_t seen_class_clip_count = 0;
  for (const int64_t clip : labelled_test_clips) {
    const int label = dataset.clips[clip].label;
    seen_class_clip_count += training_labels.count(label);
    if (!training_labels.contains(label)) unseen_labels.insert(label);
  }
  if (training_labels.empty() || unseen_labels.empty()) return;
  split.notes.push_back(fmt::format(
      "No training clip is of the class \"{}\"{}, so top-1 accuracy cannot exceed {:.1f}.",
      dataset.classes[*unseen_labels.begin()],
      unseen_labels.size() > 1 ? " or of " + format_count(unseen_labels.size() - 1, "other") : "",
      100.0 * seen_class_clip_count / labelled_test_clips.size()));
}

void check_not_empty(const Split& split, const SplitConfig& config) {
  if (!split.train.empty() && (!split.test.empty() || config.split.name == "none")) return;
  throw SettingError("data.split", "{} leaves {} to train on and {} to test on{}{}",
                     format_value(config.split.options), format_count(split.train.size(), "clip"),
                     split.test.size(), split.notes.empty() ? "" : ". ",
                     fmt::join(split.notes, " "));
}

}  // namespace

std::string Split::compute_digest() const {
  return fmt::format("{:016x}",
                     Seed()[as_byte_view(std::span(train))][as_byte_view(std::span(test))].value());
}

std::vector<Declaration> get_split_declarations() {
  const auto make_test_option = [](const std::string& field_description) {
    return Option::text("test", Json::array(),
                        field_description +
                            " to test on; by default the dataset's predefined split, or else the "
                            "last third of the sorted IDs");
  };
  return {
      {"split", "auto",
       "Tries given, xview, xsub and xset in order, and uses the first that the dataset supports"},
      {"split", "xview", "Tests on held-out camera views", {make_test_option("Views")}},
      {"split", "xsub", "Tests on held-out subjects", {make_test_option("Subjects")}},
      {"split", "xset", "Tests on the clips with odd NTU setup numbers"},
      {"split",
       "given",
       "Uses the clip lists that the data defines, which `data inspect` shows",
       {Option::text("train", "train", "Name of the clip list to train on"),
        Option::text("test", "",
                     "Name of the clip list to test on; by default `test`, or `val` if there is no "
                     "`test`")}},
      {"split",
       "list",
       "Uses text files with one clip name per line",
       {Option::path("train",
                     "File of training clip names; by default all clips that are not test clips"),
        Option::path("test", "File of test clip names")}},
      {"split", "none", "Trains on all clips, for pre-training without evaluation"}};
}

std::vector<Indices> find_multi_camera_takes(const Dataset& dataset, const Split& split) {
  Indices clips = split.test;
  clips.insert(clips.end(), split.train.begin(), split.train.end());
  std::vector<Indices> takes = dataset.group_by_take(clips);
  takes.resize(dataset.group_by_take(split.test).size());
  std::erase_if(takes, [&](const Indices& take) {
    return std::ranges::all_of(take, [&](int64_t clip) {
      return dataset.clips[clip].view == dataset.clips[take[0]].view;
    });
  });
  return takes;
}

Indices sample_class_fraction(const Dataset& dataset, const Indices& clips, double fraction,
                              Seed seed) {
  std::map<int, double> remaining_counts;
  for (const int64_t clip : clips) remaining_counts[dataset.clips[clip].label] += fraction;
  Indices sample;
  for (const int64_t index : Random(seed).permutation(clips.size())) {
    if (remaining_counts[dataset.clips[clips[index]].label]-- > 1e-6)
      sample.push_back(clips[index]);
  }
  std::ranges::sort(sample);
  return sample;
}

Split split_dataset(const Dataset& dataset, const DataConfig& config) {
  if (dataset.clips.empty()) {
    throw SettingError("data.path", "{} holds no usable clip{}", config.path,
                       dataset.skipped.empty()
                           ? ""
                           : fmt::format("; {} is skipped because {}", dataset.skipped[0].name,
                                         dataset.skipped[0].reason));
  }
  Split split = make_split(dataset, config.split);
  const bool keep_duplicates = config.keep_duplicates, uses_validation = config.validation > 0;
  // With validation, no test clip is scored, so none can leak.
  if (!keep_duplicates || !uses_validation) resolve_leaks(dataset, keep_duplicates, split);
  check_not_empty(split, config);
  if (uses_validation) {
    Split validation = make_validation_split(dataset, split.train, config);
    split.notes.insert(split.notes.end(), validation.notes.begin(), validation.notes.end());
    split.train = std::move(validation.train);
    split.test = std::move(validation.test);
    resolve_leaks(dataset, keep_duplicates, split);
    check_not_empty(split, config);
  } else if (config.fold != 1) {
    throw SettingError("data.fold",
                       "data.fold other than 1 requires data.validation > 0, the fraction of the "
                       "training split in each fold");
  }
  add_unseen_class_note(dataset, split);
  return split;
}

std::vector<std::pair<std::string, size_t>> count_clips_by(const Dataset& dataset,
                                                           std::string ClipInfo::* field) {
  std::unordered_map<std::string, size_t> counts;
  for (const ClipInfo& clip : dataset.clips) ++counts[clip.*field];
  counts.erase("");
  std::vector<std::pair<std::string, size_t>> sorted(counts.begin(), counts.end());
  std::ranges::sort(sorted, natural_less, &std::pair<std::string, size_t>::first);
  return sorted;
}

}  // namespace skelbench
