#pragma once

#include <unordered_set>

#include "data/dataset.hpp"

namespace skelbench {

/// Identifies clips across data sets and formats without storing their values: by content hash, by
/// a sample of their frame runs (see data/overlaps.hpp), and by name for public data sets with
/// globally unique names.
class ClipIdentities {
 public:
  void add(const Dataset& dataset, const Indices& clips);
  void add(const ClipIdentities& other) {
    hashes_.insert(other.hashes_.begin(), other.hashes_.end());
  }

  /// Returns whether count_matches() is reliable for `clips`. It is not if either this set or
  /// `clips` has NTU clips with their original names and the other has rows of a CTR-GCN archive,
  /// which have neither the original names nor the original values.
  bool can_recognize(const Dataset& dataset, const Indices& clips) const;
  /// Returns the number of `clips` that match a clip passed to add().
  size_t count_matches(const Dataset& dataset, const Indices& clips) const;

  /// Returns the sorted hashes, 16 hexadecimal digits each.
  std::string encode() const;
  static ClipIdentities decode(std::string_view text);

 private:
  std::unordered_set<uint64_t> hashes_;
};

}  // namespace skelbench
