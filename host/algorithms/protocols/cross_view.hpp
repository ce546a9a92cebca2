#pragma once

#include "algorithms/algorithms.hpp"
#include "base/error.hpp"

namespace skelbench::protocols::cross_view {

inline void validate_inputs(const Declaration& /*objective*/, const SplitStatistics& /*train_data*/,
                            const SplitStatistics& test_data) {
  if (test_data.multi_camera_take_count < 2)
    throw InputError(
        "cross_view needs test clips from takes that were recorded by at least 2 cameras");
}

inline const Registrar<Protocol> kProtocol(
    "cross_view", {.summary = "Retrieves each test clip's take from another camera's clips, by "
                              "cosine similarity; needs no labels",
                   .scores_classes = false,
                   .validate = validate_inputs});

}  // namespace skelbench::protocols::cross_view

#ifdef SKELBENCH_WITH_TORCH
#include <ATen/ATen.h>

#include <ranges>
#include <set>

#include "evaluation/evaluation.hpp"
#include "evaluation/probes.hpp"
#include "evaluation/scoring.hpp"

namespace skelbench::protocols::cross_view {

/// Parallel lists of clip indices and their take indices, sorted by take index.
struct ClipSet {
  void add(int64_t clip, int64_t take) {
    clips.push_back(clip);
    takes.push_back(take);
  }

  Indices clips, takes;
};

/// Uses each test clip as a query against the gallery of every other camera that recorded its take.
/// A camera's gallery (its retrieval candidates) is its clips of the takes that have a test clip.
inline ProtocolResult run_protocol(Evaluation& evaluation, const Json& /*options*/) {
  const Dataset& dataset = evaluation.context.dataset;
  const std::set test_clips(std::from_range, evaluation.split.test);
  std::map<std::string, ClipSet> galleries;
  ClipSet queries;
  for (const auto& [take, clips] :
       std::views::enumerate(find_multi_camera_takes(dataset, evaluation.split))) {
    for (const int64_t clip : clips) {
      galleries[dataset.clips[clip].view].add(clip, take);
      if (test_clips.contains(clip)) queries.add(clip, take);
    }
    evaluation.add_progress_total(clips.size());
  }
  evaluation.add_progress_total(queries.clips.size());
  const at::Tensor query_features = evaluation.extract_corrupted_features(queries.clips).cpu();
  std::vector<at::Tensor> camera_ranks;
  for (const auto& [camera, gallery] : galleries) {
    Indices query_indices;
    for (const auto& [index, clip] : std::views::enumerate(queries.clips)) {
      if (dataset.clips[clip].view != camera &&
          std::ranges::binary_search(gallery.takes, queries.takes[index]))
        query_indices.push_back(index);
    }
    if (query_indices.empty()) continue;
    const at::Tensor rows = at::tensor(query_indices);
    camera_ranks.push_back(compute_retrieval_ranks(
        query_features.index_select(0, rows), at::tensor(queries.takes).take(rows),
        evaluation.extract_clean_features(gallery.clips).cpu(), at::tensor(gallery.takes)));
  }
  const at::Tensor ranks = at::cat(camera_ranks);
  return {.outputs = {{"ranks", ranks}}, .metrics = compute_top_k_accuracy(ranks)};
}

inline const Registrar<ProtocolFunction> kFunction("cross_view", run_protocol);

}  // namespace skelbench::protocols::cross_view
#endif
