#pragma once

#include "data/formats.hpp"

namespace skelbench {

/// Opens the input of `predict` and `embed`. `paths` is either one data set in any format, or
/// single clips (.skeleton, NW-UCLA's .json, .npy, .csv) and directories of them, whose order is
/// kept. `config` and `model_schema` (if available) describe the model's training data. The
/// result's `notes` list every omitted file and clip. Throws InputError if a single clip is
/// unreadable or has no person.
Dataset open_clips(const std::vector<std::string>& paths, SourceConfig config,
                   const std::optional<DatasetSchema>& model_schema);

}  // namespace skelbench
