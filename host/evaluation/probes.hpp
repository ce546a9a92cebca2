// Classifiers and retrieval on frozen features. Every feature matrix is [clips, channels].
#pragma once

#include "base/hash.hpp"
#include "store/directories.hpp"
#include "training/safetensors.hpp"

namespace skelbench {

/// Scales each row to an L2 norm of 1.
at::Tensor normalize_rows(const at::Tensor& rows);

struct LinearProbe {
  static LinearProbe load(const TensorMap& outputs) {
    return {outputs.at("probe.mean"), outputs.at("probe.weight"), outputs.at("probe.bias")};
  }
  /// Returns a protocol's outputs: the tensors that load() reads, and the scores of
  /// `test_features`.
  TensorMap make_outputs(const at::Tensor& test_features) const {
    return {{"probe.mean", mean},
            {"probe.weight", weight},
            {"probe.bias", bias},
            {"scores", compute_scores(test_features)}};
  }

  at::Tensor compute_scores(const at::Tensor& features) const {
    return bias.addmm(features.sub(mean), weight);
  }

  at::Tensor mean, weight, bias;
};

/// Trains a softmax classifier on standardised `features`, with the ST-Graph CRL paper's SGD and
/// step schedule. `options` are the options of the protocol `linear`.
LinearProbe train_linear_probe(const at::Tensor& features, const at::Tensor& labels,
                               int64_t class_count, const Json& options, Seed seed,
                               const EventLog& log);

/// Fits class-balanced ridge regression on standardised features. The L2 coefficient is `penalty`
/// times the number of features. `calibrate` gives every class's leave-one-out scores the same mean
/// and standard deviation.
LinearProbe fit_ridge_probe(const at::Tensor& features, const at::Tensor& labels,
                            int64_t class_count, double penalty, bool calibrate = false);

/// Returns class scores [test clips, classes] from the `k` nearest training features, by cosine
/// similarity. Classes with no vote rank after the others, in the order of their nearest clips.
at::Tensor compute_knn_scores(const at::Tensor& train, const at::Tensor& labels,
                              const at::Tensor& test, int64_t class_count, int64_t k);

/// Returns each query's 0-based rank: the number of `gallery` (candidate) clips of other takes
/// whose cosine similarity to the query is at least that of the best candidate from the query's own
/// take.
at::Tensor compute_retrieval_ranks(const at::Tensor& queries, const at::Tensor& query_takes,
                                   const at::Tensor& gallery, const at::Tensor& gallery_takes);

}  // namespace skelbench
