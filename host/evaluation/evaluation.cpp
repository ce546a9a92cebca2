#include "evaluation/evaluation.hpp"

#include "base/progress.hpp"
#include "evaluation/cost.hpp"
#include "evaluation/sample.hpp"
#include "evaluation/scoring.hpp"

#define SKELBENCH_WITH_TORCH
#include "algorithms/protocols.hpp"

namespace skelbench {

Evaluation::Evaluation(const StageContext& context, const Model& model, const Split& split,
                       const std::vector<ComponentConfig>& corruptions, fs::path weights_file,
                       const StageDirectory& directory, const EventLog& log)
    : context(context),
      model(model),
      split(split),
      weights_file(std::move(weights_file)),
      directory(directory),
      log(log),
      clean_loader_(context),
      corrupted_loader_(context, corruptions) {}

Indices Evaluation::sample_train_clips(double label_fraction) const {
  return sample_class_fraction(context.dataset, filter_labelled(context.dataset, split.train),
                               label_fraction, context.seed["labels"]);
}

ProtocolResult Evaluation::classify_features(
    double label_fraction, const std::function<TensorMap(const ProbeInput&)>& probe) {
  const at::NoGradGuard no_grad;
  const Indices train_clips = sample_train_clips(label_fraction);
  add_progress_total(train_clips.size());
  ProtocolResult result = extract_test_features();
  result.train = {train_clips, extract_clean_features(train_clips)};
  result.outputs.merge(probe({result.train.features, get_labels(context.dataset, train_clips),
                              result.test.features, std::ssize(context.dataset.classes)}));
  return result;
}

ProtocolResult Evaluation::classify_with_objective() {
  const at::NoGradGuard no_grad;
  ProtocolResult result = extract_test_features();
  result.outputs["scores"] = model.get_objective().classify(result.test.features);
  return result;
}

ProtocolResult Evaluation::extract_test_features() {
  const Indices clips = filter_labelled(context.dataset, split.test);
  add_progress_total(clips.size());
  return {.outputs = {{"labels", get_labels(context.dataset, clips)}},
          .test = {clips, extract_corrupted_features(clips)}};
}

at::Tensor Evaluation::extract_with(const ClipLoader& loader, const Indices& clips) {
  const Stopwatch stopwatch;
  at::Tensor features = extract_features(model, loader, clips, [&](size_t clip_count) {
    extracted_clips_ += clip_count;
    directory.write_progress(static_cast<double>(extracted_clips_) / total_clips_);
  });
  seconds_ += stopwatch.get_elapsed_seconds();
  return features;
}

void run_evaluation(const EvaluationStage& stage, const StageContext& train_context,
                    const Dataset& test_dataset, const Split& split,
                    const StageDirectory& directory, const EventLog& log) {
  StageContext context = train_context.copy_with_dataset(test_dataset);
  if (stage.finetune_config) context.config.train = *stage.finetune_config;
  const Model model(stage.finetune_config ? context : train_context);
  const fs::path weights_file = directory.get_sibling(stage.parents.at(0)).get_weights_file();
  load_state(stage.finetune_config ? model.get_backbone_state() : model.get_state(),
             load_safetensors(weights_file));
  log.write_provenance(detect_backend_and_precision(train_context, model));

  Evaluation evaluation(context, model, split, stage.corruptions, weights_file, directory, log);
  const ProtocolResult result = Registrar<ProtocolFunction>::get_entries().at(stage.protocol.name)(
      evaluation, stage.protocol.options);
  const at::NoGradGuard no_grad;
  if (!result.test.clips.empty()) save_sample(context, model, result.test, result.train, directory);
  if (get_protocol(stage.protocol.name).scores_classes) {
    score_classes(result.outputs, test_dataset.classes, directory, log);
  } else {
    save_safetensors(directory.get_outputs_file(), result.outputs);
    log.write_results(result.metrics);
  }
  log.write_costs({{"clips_per_second", evaluation.get_clips_per_second()}});
}

}  // namespace skelbench
