#pragma once

#include "algorithms/algorithms.hpp"

namespace skelbench::protocols::finetune {

inline TrainConfig make_finetune_config(TrainConfig train, const Json& options,
                                        const PluginRegistry& registry) {
  set_supervised_objective(train, registry);
  train.positives.reset();
  train.views = 1;
  train.epochs = options.at("epochs");
  train.batch = options.at("batch");
  if (options.at("lr") > 0) train.optimizer.options["lr"] = options["lr"];
  if (options.at("augment") == false) train.augment.clear();
  return train;
}

inline const Registrar<Protocol> kProtocol(
    "finetune",
    {.summary = "Trains the whole model and a new classifier, using train.optimizer, "
                "train.schedule and train.average",
     .options = {Option::integer("epochs", 40, 1, 1e5, "Passes over the labelled clips"),
                 Option::integer("batch", 16, 2, 65536, "Clips per step"),
                 Option::real("lr", 0.0, 0, {}, "Learning rate; 0 uses train.optimizer.lr"),
                 Option::flag("augment", true, "Apply the augmentations in train.augment"),
                 make_label_fraction_option()},
     .classifier = ClassifierSource::kFinetunedObjective,
     .make_finetune_config = make_finetune_config});

}  // namespace skelbench::protocols::finetune

#ifdef SKELBENCH_WITH_TORCH
#include "evaluation/evaluation.hpp"
#include "training/loop.hpp"

namespace skelbench::protocols::finetune {

inline ProtocolResult run_protocol(Evaluation& evaluation, const Json& options) {
  train_model(evaluation.context, evaluation.model,
              evaluation.sample_train_clips(options.at("labels")),
              read_lineage(evaluation.weights_file, evaluation.context.dataset),
              evaluation.directory, evaluation.log);
  return evaluation.classify_with_objective();
}

inline const Registrar<ProtocolFunction> kFunction("finetune", run_protocol);

}  // namespace skelbench::protocols::finetune
#endif
