// The protocols, optimizers and schedules that the host provides. Each is one header that registers
// itself, and that protocols.hpp, optimizers.hpp or schedules.hpp includes.
//
// skelbench links no LibTorch, so a header keeps the code that needs it under
// `#ifdef SKELBENCH_WITH_TORCH`. Only the worker's libraries define that macro.
#pragma once

#include "config/split_statistics.hpp"

namespace skelbench {

/// Adds an entry to the table for its type, during static initialization.
template <class Entry>
struct Registrar {
  Registrar(std::string name, Entry entry) {
    get_entries().emplace(std::move(name), std::move(entry));
  }

  static std::map<std::string, Entry>& get_entries() {
    static std::map<std::string, Entry> entries;
    return entries;
  }
};

/// The classifier that `predict` uses after a protocol has run, in order of preference.
enum class ClassifierSource {
  /// The training stage's objective.
  kObjective,
  /// The objective in the evaluation stage's weights.
  kFinetunedObjective,
  /// A LinearProbe in the evaluation stage's outputs.
  kLinearProbe,
  kNone
};

/// The part of a protocol that planning needs. The worker's part is a ProtocolFunction.
struct Protocol {
  std::string summary;
  std::vector<Option> options;
  /// Whether the protocol outputs class scores. If true, it needs labelled clips, and ensembles can
  /// sum its class scores.
  bool scores_classes = true;
  ClassifierSource classifier = ClassifierSource::kNone;
  /// Optional. Throws InputError if the protocol cannot evaluate this objective on `test_data`.
  void (*validate)(const Declaration& objective, const SplitStatistics& train_data,
                   const SplitStatistics& test_data) = nullptr;
  /// Returns the fine-tuning settings, derived from `train` and `options`. Null unless the protocol
  /// fine-tunes the model.
  TrainConfig (*make_finetune_config)(TrainConfig train, const Json& options,
                                      const PluginRegistry& registry) = nullptr;
};

/// The part of an optimizer that planning needs. The worker's part is an OptimizerFactory.
struct OptimizerDeclaration {
  std::string summary;
  /// Must include `lr` and `weight_decay`.
  std::vector<Option> options;
};

struct Schedule {
  std::string summary;
  /// The schedule's own options. get_algorithm_declarations() appends the option `warmup`.
  std::vector<Option> options;
  /// Returns the learning rate multiplier for `warmup_steps` <= `step` < `total_steps`.
  double (*get_scale)(const Json& options, int64_t step, int64_t warmup_steps, int64_t total_steps);
};

Option make_learning_rate_option(double default_value);
Option make_weight_decay_option(double default_value);
/// Returns the option `labels`: the fraction of training labels that a protocol uses.
Option make_label_fraction_option();

/// Returns the declarations of all protocols, optimizers and schedules.
std::vector<Declaration> get_algorithm_declarations();

const Protocol& get_protocol(const std::string& name);

/// Returns the names of the protocols that provide a classifier for `predict`, the preferred one
/// first.
std::vector<std::string> get_classifying_protocols();

/// Returns the learning rate multiplier of `schedule` at `step`, which counts from 0.
double get_schedule_scale(const ComponentConfig& schedule, int64_t step, int64_t total_steps);

/// Returns `fraction` of `total_steps`, rounded to the nearest step.
int64_t convert_to_steps(double fraction, int64_t total_steps);

}  // namespace skelbench
