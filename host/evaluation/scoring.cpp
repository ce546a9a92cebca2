#include "evaluation/scoring.hpp"

#include <ATen/ATen.h>

#include "training/stage_context.hpp"

namespace skelbench {

Json compute_top_k_accuracy(const at::Tensor& ranks) {
  const auto compute_accuracy = [&](int k) {
    return 100.0 * (ranks < k).sum().item<double>() / static_cast<double>(ranks.numel());
  };
  return {{"top1", compute_accuracy(1)}, {"top5", compute_accuracy(5)}};
}

void score_classes(const TensorMap& outputs, const std::vector<std::string>& classes,
                   const StageDirectory& directory, const EventLog& log) {
  const at::Tensor scores = outputs.at("scores").cpu(), labels = outputs.at("labels").cpu();
  const at::Tensor ranks = at::empty_like(labels), class_indices = at::arange(scores.size(1));
  std::map<int64_t, std::map<int64_t, int64_t>> confusion;
  const int64_t chunk_rows = get_chunk_rows(scores.size(1));
  for (int64_t first = 0; first < scores.size(0); first += chunk_rows) {
    const at::Tensor chunk = scores.slice(0, first, first + chunk_rows),
                     targets = labels.slice(0, first, first + chunk_rows).unsqueeze(1);
    if (!chunk.isfinite().all().item<bool>()) throw Divergence("the class scores are not finite");
    // Of classes with equal scores, the one with the lower index ranks first.
    const at::Tensor target_scores = chunk.gather(1, targets), predicted = chunk.argmax(1);
    ranks.slice(0, first, first + chunk_rows) =
        ((chunk > target_scores) | ((chunk == target_scores) & (class_indices < targets))).sum(1);
    for (int64_t row = 0; row < chunk.size(0); ++row)
      ++confusion[targets.const_data_ptr<int64_t>()[row]][predicted.const_data_ptr<int64_t>()[row]];
  }
  Json results = compute_top_k_accuracy(ranks);
  Json confusion_counts;
  double recall_sum = 0;
  for (const auto& [label, row] : confusion) {
    double class_size = 0;
    for (const auto& [predicted, count] : row) {
      confusion_counts.push_back({label, predicted, count});
      class_size += count;
    }
    recall_sum += row.contains(label) ? row.at(label) / class_size : 0;
  }
  results["mean_class"] = 100 * recall_sum / confusion.size();
  save_safetensors(directory.get_outputs_file(), outputs);
  log.write_confusion(classes, confusion_counts);
  log.write_results(results);
}

void score_ensemble(const EnsembleStage& stage, const StageDirectory& directory,
                    const EventLog& log) {
  TensorMap outputs;
  for (size_t i = 0; i < stage.parents.size(); ++i) {
    const TensorMap member =
        load_safetensors(directory.get_sibling(stage.parents[i]).get_outputs_file());
    const at::Tensor scores = member.at("scores").mul_(stage.member_weights.at(i));
    outputs = {{"scores", i == 0 ? scores : outputs["scores"].add_(scores)},
               {"labels", member.at("labels")}};
  }
  score_classes(outputs, stage.test_classes, directory, log);
}

}  // namespace skelbench
