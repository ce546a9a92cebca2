#include "data/leaks.hpp"

#include <fmt/format.h>

#include <unordered_set>

#include "base/text.hpp"
#include "data/overlaps.hpp"

namespace skelbench {
namespace {

using ClipPredicate = std::function<bool(int64_t)>;

/// Returns a predicate that tests whether a clip has the same `field` as any of `clips`.
template <class T>
ClipPredicate make_field_predicate(const Dataset& dataset, const Indices& clips,
                                   T ClipInfo::* field) {
  std::unordered_set<T> values;
  for (const int64_t clip : clips) values.insert(dataset.clips[clip].*field);
  return [&dataset, field, values = std::move(values)](int64_t clip) {
    return values.contains(dataset.clips[clip].*field);
  };
}

ClipPredicate make_overlap_predicate(const Dataset& dataset, const Indices& clips) {
  const std::unordered_set<int64_t> members(clips.begin(), clips.end());
  std::unordered_set<int64_t> overlapping;
  for (const Indices& group : find_overlapping_clips(dataset)) {
    if (std::ranges::any_of(group, [&](int64_t clip) { return members.contains(clip); }))
      overlapping.insert(group.begin(), group.end());
  }
  return
      [overlapping = std::move(overlapping)](int64_t clip) { return overlapping.contains(clip); };
}

/// Returns a predicate that tests whether a clip is in the take of a test clip. It is always false
/// for a split by view, which intentionally divides each take between training and testing.
ClipPredicate make_take_predicate(const Dataset& dataset, const Split& split) {
  const bool is_by_view =
      std::ranges::none_of(split.train, make_field_predicate(dataset, split.test, &ClipInfo::view));
  return
      [&dataset, is_by_view,
       has_test_take = make_field_predicate(dataset, split.test, &ClipInfo::take)](int64_t clip) {
        return !is_by_view && !dataset.clips[clip].take.empty() && has_test_take(clip);
      };
}

}  // namespace

void resolve_leaks(const Dataset& dataset, bool keep_duplicates, Split& split) {
  if (split.test.empty()) return;
  const std::array<std::pair<const char*, ClipPredicate>, 3> leak_checks{
      {{"equal to a test clip", make_field_predicate(dataset, split.test, &ClipInfo::content_hash)},
       {"sharing a run of frames with a test clip", make_overlap_predicate(dataset, split.test)},
       {"of the same take as a test clip", make_take_predicate(dataset, split)}}};
  Indices remaining = split.train;
  for (const auto& [cause, is_leak] : leak_checks) {
    const size_t count = std::erase_if(remaining, is_leak);
    if (count == 0) continue;
    const std::string clips = format_count(count, "training clip");
    split.notes.push_back(
        keep_duplicates ? fmt::format("Kept {} {}, so scores are inflated.", clips, cause)
                        : fmt::format("Skipped {} {} (see data.keep_duplicates).", clips, cause));
  }
  const size_t leak_count = split.train.size() - remaining.size();
  if (keep_duplicates) {
    split.duplicates_kept = leak_count;
  } else {
    split.duplicates_removed += leak_count;
    split.train = std::move(remaining);
  }
}

}  // namespace skelbench
