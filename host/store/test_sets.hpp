#pragma once

#include <unordered_map>

#include "store/database.hpp"

namespace skelbench {

/// Maps the cell_rows id of each cell of `experiment` to an opaque identifier of the data set and
/// split that the cell is scored on. The identifier depends on the data's content, not on its path.
std::unordered_map<int64_t, std::string> read_test_sets(Database& database,
                                                        const std::string& experiment);

}  // namespace skelbench
