#pragma once

#include "store/database.hpp"

namespace skelbench {

/// Returns a table with one column for each of `runs`. Its rows are: the experiment, seed and
/// status; each axis label, setting and provenance value that differs between `runs`; the metrics;
/// and the model sizes and speeds.
ResultSet compare_runs(Database& database, const std::vector<std::string>& runs);

}  // namespace skelbench
