// Maps a data set's classes to data.classes, and to a trained model's classes.
#pragma once

#include "data/dataset.hpp"

namespace skelbench {

/// Sets the data set's classes to `names`, and relabels its clips. Classes are matched by name if
/// all of them occur in `names`; otherwise by position if the counts are equal; otherwise by
/// integer label. Throws SettingError if that is ambiguous.
void apply_class_names(Dataset& dataset, const std::vector<std::string>& names);

/// Returns, for each of `classes`, the index of the class of `model` with that name, or -1.
Indices match_model_classes(const DatasetSchema& model, const std::vector<std::string>& classes);

}  // namespace skelbench
