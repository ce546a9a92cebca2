#pragma once

#include "algorithms/algorithms.hpp"

namespace skelbench::protocols::linear {

inline const Registrar<Protocol> kProtocol(
    "linear",
    {.summary = "Trains one linear layer on the frozen, standardised features",
     .options = {Option::integer(
                     "epochs", 45, 1, 1e5,
                     "Number of epochs; lr is divided by 10 after 5/9, 7/9 and 8/9 of the epochs"),
                 Option::integer("batch", 16, 1, 65536, "Clips per step"),
                 make_learning_rate_option(0.1),
                 Option::real("weight_decay", 1e-4, 0, {}, "Weight decay"),
                 make_label_fraction_option()},
     .classifier = ClassifierSource::kLinearProbe});

}  // namespace skelbench::protocols::linear

#ifdef SKELBENCH_WITH_TORCH
#include "evaluation/evaluation.hpp"
#include "evaluation/probes.hpp"

namespace skelbench::protocols::linear {

inline ProtocolResult run_protocol(Evaluation& evaluation, const Json& options) {
  return evaluation.classify_features(options.at("labels"), [&](const ProbeInput& input) {
    // Trains on the CPU, because the probe's steps are too small to benefit from a GPU.
    return train_linear_probe(input.train_features.cpu(), input.train_labels, input.class_count,
                              options, evaluation.context.seed["probe"], evaluation.log)
        .make_outputs(input.test_features.cpu());
  });
}

inline const Registrar<ProtocolFunction> kFunction("linear", run_protocol);

}  // namespace skelbench::protocols::linear
#endif
