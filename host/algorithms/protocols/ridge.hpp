#pragma once

#include "algorithms/algorithms.hpp"

namespace skelbench::protocols::ridge {

inline const Registrar<Protocol> kProtocol(
    "ridge",
    {.summary = "Fits one linear layer to the frozen, standardised features by least squares",
     .options = {{.name = "penalty",
                  .type = Option::Type::kReal,
                  .default_value = 0.3,
                  .help = "L2 penalty; it is multiplied by the number of features",
                  .above = 0},
                 Option::flag(
                     "calibrate", false,
                     "Give each class's leave-one-out scores the same mean and standard deviation"),
                 make_label_fraction_option()},
     .classifier = ClassifierSource::kLinearProbe});

}  // namespace skelbench::protocols::ridge

#ifdef SKELBENCH_WITH_TORCH
#include "evaluation/evaluation.hpp"
#include "evaluation/probes.hpp"

namespace skelbench::protocols::ridge {

inline ProtocolResult run_protocol(Evaluation& evaluation, const Json& options) {
  return evaluation.classify_features(options.at("labels"), [&](const ProbeInput& input) {
    return fit_ridge_probe(input.train_features.cpu(), input.train_labels, input.class_count,
                           options.at("penalty"), options.at("calibrate"))
        .make_outputs(input.test_features.cpu());
  });
}

inline const Registrar<ProtocolFunction> kFunction("ridge", run_protocol);

}  // namespace skelbench::protocols::ridge
#endif
