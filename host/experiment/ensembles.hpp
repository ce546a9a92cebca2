#pragma once

#include "experiment/grid.hpp"

namespace skelbench {

/// Returns the label that `member` selects on `axis`. Throws InputError if there is none.
using FindLabel = std::function<std::string(const std::string& axis, const Node& member)>;

/// Adds a cell for each ensemble of `section`, {AXIS: {NAME: MEMBERS}}, for every combination of
/// the other axes in which the grid has all of its members.
void add_ensembles(Grid& grid, const Node& section, GridBudget& budget,
                   const FindLabel& find_label);

}  // namespace skelbench
