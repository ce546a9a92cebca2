#pragma once

#include "data/data_config.hpp"
#include "data/dataset.hpp"

namespace skelbench {

/// Returns the summary of `dataset` that `data inspect` prints. Includes the split's clip counts if
/// `with_split` is set.
nlohmann::ordered_json summarize_dataset(const Dataset& dataset, const DataConfig& config,
                                         bool with_split);

}  // namespace skelbench
