#pragma once

#include "config/stage_specification.hpp"
#include "data/split.hpp"

namespace skelbench {

/// A split of an open dataset, with the counts that a cell's settings are validated against.
struct SplitStatistics {
  const Dataset* dataset;
  Split split;
  SplitSummary summary;
  /// The number of takes in which a test clip's camera differs from that of another clip, training
  /// or test.
  size_t multi_camera_take_count;
};

}  // namespace skelbench
