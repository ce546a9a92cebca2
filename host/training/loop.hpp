#pragma once

#include "lineage/lineage.hpp"
#include "store/directories.hpp"
#include "training/model.hpp"

namespace skelbench {

/// Trains on `clips`, resuming from the checkpoint in `directory` if there is one, and saves the
/// weights there. `lineage` records the data that the initial weights were trained on. Returns the
/// clips per second, or 0 if no step ran. On a stop signal, saves a checkpoint and throws
/// Interruption.
double train_model(const StageContext& context, const Model& model, const Indices& clips,
                   Lineage lineage, const StageDirectory& directory, const EventLog& log);

}  // namespace skelbench
