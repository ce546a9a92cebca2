#include "training/loop.hpp"

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/progress.hpp"
#include "training/fingerprint.hpp"
#include "training/trainer.hpp"

namespace skelbench {

namespace {

/// Loads the safetensors `file`. Returns nullopt if it is missing or corrupt.
std::optional<TensorMap> try_load_safetensors(const fs::path& file) {
  if (!fs::exists(file)) return std::nullopt;
  try {
    return load_safetensors(file);
  } catch (const InputError& error) {
    fmt::print(stderr, "{}; training without it\n", error.what());
    return std::nullopt;
  }
}

}  // namespace

double train_model(const StageContext& context, const Model& model, const Indices& clips,
                   Lineage lineage, const StageDirectory& directory, const EventLog& log) {
  // Saved weights and checkpoints are used only if the log still has their metrics.
  const int64_t epochs = context.config.train.epochs;
  if (const auto weights = try_load_safetensors(directory.get_weights_file());
      weights && log.has_metrics(epochs)) {
    load_state(model.get_state(), *weights);
    fs::remove(directory.get_checkpoint_file());
    return 0;
  }
  Trainer trainer(context, model, clips);
  if (const auto checkpoint = try_load_safetensors(directory.get_checkpoint_file());
      checkpoint && log.has_metrics(checkpoint->at("trainer.steps").item<int64_t>() /
                                    trainer.get_steps_per_epoch()))
    trainer.load_checkpoint(*checkpoint);

  const int64_t remaining_steps = trainer.get_total_steps() - trainer.get_completed_steps();
  const StopSignals signals;
  const Stopwatch stopwatch;
  Stopwatch checkpoint_stopwatch, progress_stopwatch;
  while (trainer.get_completed_steps() < trainer.get_total_steps()) {
    const bool stop_requested = StopSignals::get_signal_count() > 0;
    if (stop_requested ||
        checkpoint_stopwatch.get_elapsed_seconds() >= context.execution.checkpoint_seconds) {
      log.sync();
      save_safetensors(directory.get_checkpoint_file(), trainer.make_checkpoint());
      checkpoint_stopwatch = {};
    }
    if (stop_requested) {
      throw Interruption(fmt::format("stopped on request after step {} of {}",
                                     trainer.get_completed_steps(), trainer.get_total_steps()));
    }
    trainer.step();
    if (trainer.get_completed_steps() % trainer.get_steps_per_epoch() == 0)
      log.write_metrics(trainer.get_completed_steps() / trainer.get_steps_per_epoch(),
                        trainer.collect_metric_means());
    if (progress_stopwatch.get_elapsed_seconds() >= 0.2) {
      directory.write_progress(static_cast<double>(trainer.get_completed_steps()) /
                               static_cast<double>(trainer.get_total_steps()));
      progress_stopwatch = {};
    }
  }
  const double clips_per_second =
      static_cast<double>(remaining_steps * trainer.get_clips_per_step()) /
      stopwatch.get_elapsed_seconds();
  log.sync();
  if (epochs > 0)
    lineage.clips.add(context.dataset, model.get_objective().needs(SB_NEEDS_LABELS)
                                           ? filter_labelled(context.dataset, clips)
                                           : clips);
  // With 0 epochs, a loaded classifier keeps its original classes.
  if (epochs > 0 || !lineage.input) lineage.input = context.dataset;
  Json metadata = lineage.to_metadata();
  metadata.update(record_fingerprint(context, model));
  save_safetensors(directory.get_weights_file(), get_tensors(model.get_state()), metadata);
  fs::remove(directory.get_checkpoint_file());
  return clips_per_second;
}

}  // namespace skelbench
