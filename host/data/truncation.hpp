#pragma once

#include "data/data_config.hpp"
#include "data/dataset.hpp"

namespace skelbench {

/// Adds a note to `dataset` about the frames and persons that a model with `config` would not read.
/// `persons` is the model's person count. Unless `allow_truncation` is set, throws InputError for a
/// clip that is too long, or has more persons than any training clip had.
void check_truncation(Dataset& dataset, const PreprocessingConfig& config, int64_t persons,
                      bool allow_truncation);

}  // namespace skelbench
