// A lineage records the clips that weights were trained on. It is stored in the weights file's
// metadata, so it is preserved when the file is moved or copied. A model initialized from those
// weights inherits the lineage.
#pragma once

#include "lineage/identities.hpp"

namespace skelbench {

struct Lineage {
  ClipIdentities clips;
  /// The weights derive from a third-party checkpoint, whose training clips are unknown.
  bool is_external = false;
  /// If not empty, the reason why `clips` may lack some of the training clips.
  std::string incomplete_reason;
  /// The schema of the weights' input, and the classes of their classifier.
  std::optional<DatasetSchema> input;

  /// Serializes the lineage as entries for a safetensors file's metadata.
  Json to_metadata() const;
};

/// Reads the lineage of `weights_file`. Throws InputError if the file or its lineage is corrupt.
/// For weights of version 0.2, the split is recomputed from their stage's specification, using
/// `loaded_dataset` if its digest matches.
Lineage read_lineage(const fs::path& weights_file, const Dataset& loaded_dataset);

/// Throws SettingError for model.weights if the joints or channels of lineage.input differ from
/// those of `data`.
void check_input_schema(const Lineage& lineage, const DatasetSchema& data);
/// Throws SettingError if the classes of lineage.input differ from those of `data` in name or
/// order.
void check_classes(const Lineage& lineage, const DatasetSchema& data);

}  // namespace skelbench
