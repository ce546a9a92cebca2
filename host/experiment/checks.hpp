// Rejects invalid combinations of settings and data. Each check throws SettingError.
#pragma once

#include "config/split_statistics.hpp"
#include "lineage/lineage.hpp"

namespace skelbench {

void check_training(const CellConfig& config, const Declaration& objective,
                    const SplitStatistics& train_data);

/// `test_data` is `train_data`, unless the cell has a transfer section.
void check_protocols(const CellConfig& config, const Declaration& objective,
                     const SplitStatistics& train_data, const SplitStatistics& test_data);

/// Returns the number of test clips that are also training clips. Throws if that number is nonzero
/// and `transfer.keep_duplicates` is false.
size_t check_transfer(const DataConfig& transfer, const SplitStatistics& train_data,
                      const SplitStatistics& test_data);

/// Returns the number of test clips that model.weights were trained on, counting all test clips if
/// `lineage` is incomplete. Throws if that number is nonzero and `test_config.keep_duplicates` is
/// false.
size_t check_initial_weights(const Lineage& lineage, const DataConfig& test_config,
                             const SplitStatistics& test_data);

}  // namespace skelbench
