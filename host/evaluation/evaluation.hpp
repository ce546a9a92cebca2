// The worker's side of a protocol. The implementations are in algorithms/protocols/.
#pragma once

#include "data/split.hpp"
#include "evaluation/features.hpp"
#include "store/directories.hpp"

namespace skelbench {

struct ProtocolResult {
  /// Saved in the stage's directory. If Protocol::scores_classes is true, `outputs` must contain
  /// "scores" [clips, classes] and "labels" [clips], from which the metrics are computed.
  TensorMap outputs;
  /// Metric values keyed by name. Used only if the protocol does not score classes.
  Json metrics;
  /// The features passed to save_sample(), which is called only if `test` has clips.
  ClipFeatures test, train;
};

/// The frozen features, [clips, channels], that a probe is fitted to and applied to.
struct ProbeInput {
  at::Tensor train_features, train_labels, test_features;
  int64_t class_count;
};

/// A trained model and the data to evaluate it on, with the steps that protocols share.
class Evaluation {
 public:
  Evaluation(const StageContext& context, const Model& model, const Split& split,
             const std::vector<ComponentConfig>& corruptions, fs::path weights_file,
             const StageDirectory& directory, const EventLog& log);

  /// Returns a random `label_fraction` of each class's labelled training clips.
  Indices sample_train_clips(double label_fraction) const;

  /// Classifies the labelled test clips with `probe`, which returns at least "scores".
  ProtocolResult classify_features(double label_fraction,
                                   const std::function<TensorMap(const ProbeInput&)>& probe);
  /// Classifies the labelled test clips with the objective's classifier.
  ProtocolResult classify_with_objective();

  /// Adds to the number of clips that will be extracted, for the progress bar.
  void add_progress_total(size_t clip_count) { total_clips_ += clip_count; }
  at::Tensor extract_clean_features(const Indices& clips) {
    return extract_with(clean_loader_, clips);
  }
  /// Extracts the features of `clips` after applying the transforms in the setting `corrupt`.
  at::Tensor extract_corrupted_features(const Indices& clips) {
    return extract_with(corrupted_loader_, clips);
  }

  /// Returns the throughput of feature extraction.
  double get_clips_per_second() const { return static_cast<double>(extracted_clips_) / seconds_; }

  const StageContext& context;
  const Model& model;
  const Split& split;
  /// The file that `model` was loaded from.
  const fs::path weights_file;
  const StageDirectory& directory;
  const EventLog& log;

 private:
  /// Returns a result in which only `test` and outputs["labels"] are set, for the labelled test
  /// clips.
  ProtocolResult extract_test_features();
  at::Tensor extract_with(const ClipLoader& loader, const Indices& clips);

  ClipLoader clean_loader_, corrupted_loader_;
  size_t extracted_clips_ = 0, total_clips_ = 0;
  double seconds_ = 0;
};

using ProtocolFunction = ProtocolResult (*)(Evaluation& evaluation, const Json& options);

/// Runs the stage's protocol on `test_dataset`, and saves and logs its results. `train_context` is
/// the context of the parent training stage; only the schema of its dataset is read.
void run_evaluation(const EvaluationStage& stage, const StageContext& train_context,
                    const Dataset& test_dataset, const Split& split,
                    const StageDirectory& directory, const EventLog& log);

}  // namespace skelbench
