#pragma once

#include "base/hash.hpp"
#include "data/data_config.hpp"
#include "data/dataset.hpp"

namespace skelbench {

struct Split {
  /// If data.validation is set, `test` has the validation clips, and the original test clips are in
  /// neither vector.
  Indices train, test;
  /// The numbers of training clips that leak a test clip (see leaks.hpp) and were removed from
  /// `train` or kept in it, respectively.
  size_t duplicates_removed = 0, duplicates_kept = 0;
  /// Messages for the user.
  std::vector<std::string> notes;

  std::string compute_digest() const;
};

/// Returns the choices for data.split.
std::vector<Declaration> get_split_declarations();

/// Splits `dataset` as `config` specifies. Throws SettingError if the split is not possible, or has
/// no training clips or no test clips.
Split split_dataset(const Dataset& dataset, const DataConfig& config);

/// Returns the takes that have a test clip and more than one camera, each with its test and
/// training clips.
std::vector<Indices> find_multi_camera_takes(const Dataset& dataset, const Split& split);

/// Samples `fraction` of each class's clips, rounded up. For one seed, a smaller fraction gives a
/// subset of a larger one.
Indices sample_class_fraction(const Dataset& dataset, const Indices& clips, double fraction,
                              Seed seed);

/// Returns the clip count of each non-empty value of `field`, in natural order.
std::vector<std::pair<std::string, size_t>> count_clips_by(const Dataset& dataset,
                                                           std::string ClipInfo::* field);

}  // namespace skelbench
