#pragma once

#include "algorithms/algorithms.hpp"
#include "base/error.hpp"

namespace skelbench::protocols::classifier {

inline void validate_inputs(const Declaration& objective, const SplitStatistics& train_data,
                            const SplitStatistics& test_data) {
  if (!objective.classifies)
    throw InputError("the objective {} has no classifier; evaluate with linear or knn",
                     objective.name);
  if (train_data.dataset->classes != test_data.dataset->classes) {
    throw InputError(
        "the classifier does not know the transfer data's classes; evaluate with linear or "
        "finetune");
  }
}

inline const Registrar<Protocol> kProtocol("classifier",
                                           {.summary = "Scores with the objective's own classifier",
                                            .classifier = ClassifierSource::kObjective,
                                            .validate = validate_inputs});

}  // namespace skelbench::protocols::classifier

#ifdef SKELBENCH_WITH_TORCH
#include "evaluation/evaluation.hpp"

namespace skelbench::protocols::classifier {

inline ProtocolResult run_protocol(Evaluation& evaluation, const Json& /*options*/) {
  return evaluation.classify_with_objective();
}

inline const Registrar<ProtocolFunction> kFunction("classifier", run_protocol);

}  // namespace skelbench::protocols::classifier
#endif
