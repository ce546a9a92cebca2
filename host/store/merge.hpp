#pragma once

#include "store/collector.hpp"

namespace skelbench {

struct MergeSummary {
  /// The numbers of plans and stages copied.
  size_t plan_count = 0, stage_count = 0;
  /// The number of evaluations that were not copied because their training stage has different
  /// weights in the destination.
  size_t skipped_evaluation_count = 0;
};

/// Opens `directory`, which is a results directory or its runs/ subdirectory. Throws InputError if
/// a plan cannot be read.
ResultsDirectory open_merge_source(const fs::path& directory);

/// Copies the plans and plugins that `destination` lacks, and the stages that are more complete in
/// `source`. Modifies neither `source` nor a stage of `destination` that is done or running.
MergeSummary merge_results(const ResultsDirectory& source, const ResultsDirectory& destination,
                           Collector& collector);

}  // namespace skelbench
