#pragma once

#include "algorithms/algorithms.hpp"

namespace skelbench::protocols::knn {

inline const Registrar<Protocol> kProtocol(
    "knn",
    {.summary = "Gives a test clip the label of the nearest training clips, by cosine similarity",
     .options = {Option::integer("k", 1, 1, 1e4,
                                 "Number of voting neighbours; the nearest breaks a tie")}});

}  // namespace skelbench::protocols::knn

#ifdef SKELBENCH_WITH_TORCH
#include "evaluation/evaluation.hpp"
#include "evaluation/probes.hpp"

namespace skelbench::protocols::knn {

inline ProtocolResult run_protocol(Evaluation& evaluation, const Json& options) {
  return evaluation.classify_features(/*label_fraction=*/1, [&](const ProbeInput& input) {
    return TensorMap{
        {"scores",
         compute_knn_scores(input.train_features, input.train_labels.to(evaluation.context.device),
                            input.test_features, input.class_count, options.at("k"))}};
  });
}

inline const Registrar<ProtocolFunction> kFunction("knn", run_protocol);

}  // namespace skelbench::protocols::knn
#endif
