// Detects leakage of test clips into the training split.
#pragma once

#include "data/split.hpp"

namespace skelbench {

/// Finds the training clips that equal a test clip, share a frame run (see overlaps.hpp) with one,
/// or belong to a test clip's take. Takes are ignored if split.train and split.test have no view in
/// common. Removes those clips from split.train or, if `keep_duplicates` is set, only counts them.
void resolve_leaks(const Dataset& dataset, bool keep_duplicates, Split& split);

}  // namespace skelbench
