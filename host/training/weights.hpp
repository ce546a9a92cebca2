// Loads model.weights into a model.
#pragma once

#include "training/model.hpp"

namespace skelbench {

/// A checkpoint's tensors, renamed to the model's names, without the tensors that the model's
/// components ignore. An external checkpoint's tensors belong to the backbone, or to the classifier
/// if they are "fc.*".
class PretrainedWeights {
 public:
  /// Loads `file`. Throws InputError if it is not a valid checkpoint.
  PretrainedWeights(fs::path file, const Model& model);

  /// Returns the row count of the classifier's weight matrix, or 0 if there is no classifier.
  int64_t get_class_count() const;

  /// Copies the tensors into `model`. The backbone must match exactly, and so must the objective if
  /// `needs_classifier`; otherwise throws SettingError with the mismatches. Returns a message for
  /// the user if the objective keeps its random initialization, and otherwise "".
  std::string load_into(const Model& model, bool needs_classifier) const;

 private:
  /// Describes each missing, unexpected or wrongly shaped tensor whose name starts with `prefix`.
  std::vector<std::string> find_mismatches(const Model& model, const std::string& prefix) const;

  fs::path file_;
  TensorMap tensors_;
};

}  // namespace skelbench
