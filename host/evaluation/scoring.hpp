// Computes and logs metrics from class scores and labels.
#pragma once

#include "config/stage_specification.hpp"
#include "store/directories.hpp"
#include "training/safetensors.hpp"

namespace skelbench {

/// Returns the number of rows of `column_count` columns that fit in `max_elements`, or at least 1.
/// Processing that many rows at a time bounds the size of temporaries.
inline int64_t get_chunk_rows(int64_t column_count, int64_t max_elements = 1 << 20) {
  return std::max<int64_t>(1, max_elements / std::max<int64_t>(1, column_count));
}

/// Logs top1, top5, mean_class and the confusion matrix of outputs["scores"] against
/// outputs["labels"], and saves `outputs` in `directory`. Throws Divergence unless all scores are
/// finite.
void score_classes(const TensorMap& outputs, const std::vector<std::string>& classes,
                   const StageDirectory& directory, const EventLog& log);

/// Returns the top1 and top5 accuracy, in percent. `ranks` holds the 0-based rank of each target.
Json compute_top_k_accuracy(const at::Tensor& ranks);

/// Scores the weighted sum of the class scores of the stage's parents.
void score_ensemble(const EnsembleStage& stage, const StageDirectory& directory,
                    const EventLog& log);

}  // namespace skelbench
