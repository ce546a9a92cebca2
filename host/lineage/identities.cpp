#include "lineage/identities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>

#include "base/hash.hpp"
#include "data/clip_names.hpp"
#include "data/file_names.hpp"
#include "data/overlaps.hpp"

namespace skelbench {
namespace {

constexpr size_t kHashDigits = 16;
/// Only frame runs (see data/overlaps.hpp) at this stride are stored: all of NTU's would add 70 MB
/// to each weights file.
constexpr size_t kFrameRunStride = 32;

constexpr size_t kPkuMmdClassCount = 51;

/// Returns the sentinel hash that marks a set as containing NTU clips with (`is_named`) or without
/// their original names.
uint64_t get_ntu_sentinel(bool is_named) {
  return Seed()[is_named ? "ntu" : "nameless ntu"].value();
}

/// Returns whether `clip` has its original NTU name, or nullopt if it is not an NTU clip. The rows
/// of CTR-GCN's archives have generated names, such as train0 and test0.
std::optional<bool> has_ntu_name(const Dataset& dataset, const ClipInfo& clip) {
  if (!find_pattern(clip.name, kNtuNamePattern).empty()) return true;
  const std::string name_prefix = clip.name.substr(0, clip.name.find_last_not_of("0123456789") + 1);
  const bool is_archive_row = name_prefix == "train" || name_prefix == "test";
  if (is_archive_row && dataset.layout.name == "ntu" && dataset.classes.size() != kPkuMmdClassCount)
    return false;
  return std::nullopt;
}

/// Returns the hashes of a clip's content and of its globally unique name, if any.
std::vector<uint64_t> hash_clip(const ClipInfo& clip) {
  std::vector<uint64_t> hashes{clip.content_hash};
  const std::string name = boost::to_lower_copy(clip.name, std::locale::classic());
  for (const std::string_view pattern : {kNtuNamePattern, kNwUclaNamePattern}) {
    if (const std::string_view match = find_pattern(name, pattern); !match.empty())
      hashes.push_back(Seed()["name"][match].value());
  }
  return hashes;
}

}  // namespace

void ClipIdentities::add(const Dataset& dataset, const Indices& clips) {
  for (const int64_t clip : clips) {
    for (const uint64_t hash : hash_clip(dataset.clips[clip])) hashes_.insert(hash);
    if (const auto is_named = has_ntu_name(dataset, dataset.clips[clip]))
      hashes_.insert(get_ntu_sentinel(*is_named));
    const std::vector<uint64_t> frame_run_hashes = hash_frame_runs(dataset, dataset.clips[clip]);
    for (size_t i = 0; i < frame_run_hashes.size(); i += kFrameRunStride)
      hashes_.insert(frame_run_hashes[i]);
    if (!frame_run_hashes.empty()) hashes_.insert(frame_run_hashes.back());
  }
}

bool ClipIdentities::can_recognize(const Dataset& dataset, const Indices& clips) const {
  return std::ranges::none_of(clips, [&](int64_t clip) {
    const std::optional<bool> is_named = has_ntu_name(dataset, dataset.clips[clip]);
    return is_named && hashes_.contains(get_ntu_sentinel(!*is_named));
  });
}

size_t ClipIdentities::count_matches(const Dataset& dataset, const Indices& clips) const {
  if (hashes_.empty()) return 0;
  const auto is_known = [&](uint64_t hash) { return hashes_.contains(hash); };
  return std::ranges::count_if(clips, [&](int64_t clip) {
    return std::ranges::any_of(hash_clip(dataset.clips[clip]), is_known) ||
           std::ranges::any_of(hash_frame_runs(dataset, dataset.clips[clip]), is_known);
  });
}

std::string ClipIdentities::encode() const {
  std::vector<uint64_t> sorted(hashes_.begin(), hashes_.end());
  std::ranges::sort(sorted);
  std::string text;
  for (const uint64_t hash : sorted)
    fmt::format_to(std::back_inserter(text), "{:0{}x}", hash, kHashDigits);
  return text;
}

ClipIdentities ClipIdentities::decode(std::string_view text) {
  ClipIdentities identities;
  for (; text.size() >= kHashDigits; text.remove_prefix(kHashDigits)) {
    uint64_t hash = 0;
    std::from_chars(text.begin(), text.begin() + kHashDigits, hash, 16);
    identities.hashes_.insert(hash);
  }
  return identities;
}

}  // namespace skelbench
