#pragma once

#include <string>
#include <vector>

namespace skelbench {

/// Returns the name of each row of the archive `npz_file`, from the lists `name_files`. `labels`
/// has one entry per row, and the first `train_count` rows are x_train's.
///
/// A list is in the order of the rows, or in the order before CTR-GCN regrouped them for one of
/// NTU's splits. Throws SettingError unless, in exactly one order, each name's action equals its
/// row's label.
std::vector<std::string> read_row_names(const std::vector<std::string>& name_files,
                                        const std::string& npz_file, const std::vector<int>& labels,
                                        size_t train_count);

}  // namespace skelbench
