#include "worker/stage.hpp"

#include <ATen/Parallel.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "data/formats.hpp"
#include "evaluation/cost.hpp"
#include "evaluation/evaluation.hpp"
#include "evaluation/scoring.hpp"
#include "training/loop.hpp"
#include "training/weights.hpp"
#include "version.hpp"

namespace skelbench {
namespace {

[[noreturn]] void throw_input_changed(const std::string& input_name) {
  throw std::runtime_error(input_name + " changed after the grid was planned; run the grid again");
}

/// Visits a StageSpecification.
struct StageRunner {
  void operator()(const TrainStage& stage) const {
    log_provenance(stage, stage.plugins);
    const auto [dataset, split] = load_planned_data(stage, stage.config.data);
    const StageContext context = make_context(stage, dataset);
    const Model model(context);
    Lineage lineage;
    if (stage.initial_weights) {
      const auto& [file, digest] = *stage.initial_weights;
      if (digest != hash_file(file)) throw_input_changed(file);
      PretrainedWeights(file, model).load_into(model, /*needs_classifier=*/false);
      lineage = read_lineage(file, dataset);
    }
    log.write_costs(measure_cost(context, model));
    log.write_provenance(detect_backend_and_precision(context, model));
    if (device.is_cuda()) {
      log.write_provenance({{"deterministic", execution.deterministic},
                            {"replay", execution.replay && model.supports_cuda_graph()}});
    }
    const double clips_per_second =
        train_model(context, model, split.train, std::move(lineage), directory, log);
    if (clips_per_second > 0) log.write_costs({{"clips_per_second", clips_per_second}});
  }

  void operator()(const EvaluationStage& stage) const {
    log_provenance(stage, stage.plugins);
    const auto [dataset, split] = load_planned_data(stage, stage.test_data);
    const Dataset train_dataset{stage.train_schema};
    run_evaluation(stage, make_context(stage, train_dataset), dataset, split, directory, log);
  }

  void operator()(const EnsembleStage& stage) const {
    log_provenance(stage, {});
    score_ensemble(stage, directory, log);
  }

  static std::pair<Dataset, Split> load_planned_data(const StageHeader& stage,
                                                     const DataConfig& data) {
    Dataset dataset = open_dataset(data);
    Split split = split_dataset(dataset, data);
    if (stage.split_summary.digest != dataset.digest ||
        stage.split_summary.split_digest != split.compute_digest())
      throw_input_changed("the data");
    return {std::move(dataset), std::move(split)};
  }

  StageContext make_context(const ModelStage& stage, const Dataset& dataset) const {
    return {stage.config, stage.plugins, dataset, Seed(stage.seed), device, execution};
  }

  void log_provenance(const StageHeader& stage, const PluginBuilds& plugins) const {
    Json values{{"skelbench", kVersion},   {"libtorch", format_version(kTorchVersion)},
                {"compiler", __VERSION__}, {"host", get_host_name()},
                {"device", device.str()},  {"threads", at::get_num_threads()}};
    for (const auto& [key, value] : Json(stage.split_summary).items())
      values["data." + key] = value;
    for (const auto& [name, plugin] : plugins) values["plugin." + name] = plugin.hash;
    log.write_provenance(values);
  }

  const StageDirectory& directory;
  const EventLog& log;
  at::Device device;
  const Execution& execution;
};

}  // namespace

void run_stage(const StageDirectory& directory, c10::Device device, const Execution& execution) {
  const Stopwatch stopwatch;
  const EventLog log(directory.get_event_log_file());
  StageOutcome outcome{StageStatus::kDone};
  try {
    std::visit(StageRunner{directory, log, device, execution},
               read_json_object(directory.get_specification_file()).get<StageSpecification>());
  } catch (const Interruption& interruption) {
    outcome = {StageStatus::kInterrupted, interruption.what()};
  } catch (const std::system_error& error) {
    const bool is_disk_full = error.code().value() == ENOSPC || error.code().value() == EDQUOT;
    outcome = {is_disk_full ? StageStatus::kInterrupted : StageStatus::kFailed, error.what()};
  } catch (const Divergence& error) {
    outcome = {StageStatus::kDiverged, error.what()};
  } catch (const std::exception& error) {
    outcome = {StageStatus::kFailed, get_error_message(error)};
  }
  log.write_end(outcome.status, outcome.message, stopwatch.get_elapsed_seconds(),
                outcome.is_done() ? directory.record_files() : FileRecords());
}

}  // namespace skelbench
