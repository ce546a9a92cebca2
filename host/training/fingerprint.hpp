// Built-in plugins are not archived with results, so stored weights run with the installed
// version's plugins. A fingerprint, the features of one fixed input, is stored with the weights to
// detect whether a later build computes a different function.
#pragma once

#include "training/model.hpp"

namespace skelbench {

/// Returns the fingerprint of `model`, as entries for the metadata of its weights file.
Json record_fingerprint(const StageContext& context, const Model& model);

/// Throws InputError if both the built-in plugins and the features of `model` differ from those
/// recorded in `weights_file`, from which `model` was loaded.
void verify_fingerprint(const StageContext& context, const Model& model,
                        const fs::path& weights_file);

}  // namespace skelbench
