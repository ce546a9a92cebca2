#include "fixture.hpp"

namespace skelbench {
namespace {

constexpr double kTemperature = 0.2;

/// The losses, computed from their definitions with scalar loops over embeddings [views, takes,
/// parts, width].
class ReferenceLoss {
 public:
  explicit ReferenceLoss(at::Tensor embeddings) : embeddings_(std::move(embeddings)) {
    for (int64_t view = 0; view < embeddings_.size(0); ++view) {
      for (int64_t take = 0; take < embeddings_.size(1); ++take) {
        for (int64_t part = 0; part < embeddings_.size(2); ++part)
          indices_.push_back({view, take, part});
      }
    }
  }

  double compute_nt_xent() const {
    double sum = 0, term_count = 0;
    for (const EmbeddingIndex& anchor : indices_) {
      double negatives = 0;
      for (const EmbeddingIndex& other : indices_) {
        if (other.take != anchor.take || other.part != anchor.part)
          negatives += compute_exp_similarity(anchor, other);
      }
      for (const EmbeddingIndex& other : indices_) {
        if (other.take != anchor.take || other.part != anchor.part || other.view == anchor.view)
          continue;
        sum -= std::log(compute_exp_similarity(anchor, other) /
                        (compute_exp_similarity(anchor, other) + negatives));
        ++term_count;
      }
    }
    return sum / term_count;
  }

  double compute_printed_form(bool local) const {
    double sum = 0;
    for (int64_t take = 0; take < embeddings_.size(1); ++take) {
      double numerator = 0, denominator = 0;
      for (const EmbeddingIndex& a : indices_) {
        for (const EmbeddingIndex& b : indices_) {
          if (a.take != take || a.view == b.view) continue;
          if (b.take == take && b.part == a.part) numerator += compute_exp_similarity(a, b);
          if (b.take != take && (!local || b.part != a.part))
            denominator += compute_exp_similarity(a, b);
        }
      }
      sum -= std::log(numerator / denominator);
    }
    return sum / static_cast<double>(indices_.size());
  }

 private:
  struct EmbeddingIndex {
    int64_t view, take, part;
  };

  double compute_exp_similarity(const EmbeddingIndex& a, const EmbeddingIndex& b) const {
    const auto values = embeddings_.accessor<float, 4>();
    double ab = 0, aa = 0, bb = 0;
    for (int64_t i = 0; i < values.size(3); ++i) {
      const double u = values[a.view][a.take][a.part][i], v = values[b.view][b.take][b.part][i];
      ab += u * v;
      aa += u * u;
      bb += v * v;
    }
    return std::exp(ab / std::sqrt(aa * bb) / kTemperature);
  }

  at::Tensor embeddings_;
  std::vector<EmbeddingIndex> indices_;
};

using Losses = Components;

TEST_F(Losses, BothGlobalLocalFormsMatchTheScalarReference) {
  for (const int views : {2, 3}) {
    const ObjectiveInput input{.features = at::randn({views, 4, 6}),
                               .parts = {at::randn({views, 4, 3, 6})}};
    const ReferenceLoss global(input.features.unsqueeze(2)), local(input.parts[0]);
    const auto compute_losses = [&](const char* form) {
      return create("objective", "global_local",
                    {{"head", "identity"}, {"temperature", kTemperature}, {"form", form}},
                    {1, 3, 25, 6}, views, {"temporal"})
          ->compute_losses(input, kTraining);
    };
    EXPECT_LT(relative_error(compute_losses("default"),
                             at::tensor({global.compute_nt_xent(), local.compute_nt_xent()})),
              1e-5);
    EXPECT_LT(
        relative_error(compute_losses("printed"), at::tensor({global.compute_printed_form(false),
                                                              local.compute_printed_form(true)})),
        1e-5);
  }
}

TEST_F(Losses, MocoUsesBatchAndQueuedKeysOfOtherTakesAsNegatives) {
  const auto moco =
      create("objective", "moco",
             {{"head", "identity"}, {"temperature", kTemperature}, {"queue", 4}}, {1, 1, 1, 8});
  std::vector<std::pair<int64_t, at::Tensor>> queue;
  for (const Indices& samples : {Indices{0, 1, 2}, Indices{3, 0, 4}, Indices{2, 5, 1}}) {
    const at::Tensor queries = at::randn({3, 8}), keys = at::randn({3, 8});
    double expected = 0;
    for (int i = 0; i < 3; ++i) {
      const auto compute_exp_similarity = [&](const at::Tensor& key) {
        return std::exp(at::cosine_similarity(queries[i], key, 0).item<double>() / kTemperature);
      };
      double denominator = 0;
      for (const at::Tensor& key : keys.unbind()) denominator += compute_exp_similarity(key);
      for (const auto& [queued_sample, key] : queue)
        denominator += queued_sample != samples[i] ? compute_exp_similarity(key) : 0;
      expected -= std::log(compute_exp_similarity(keys[i]) / denominator) / 3;
    }
    EXPECT_NEAR(
        moco->compute_losses(
                {.features = queries.unsqueeze(0), .samples = at::tensor(samples), .keys = keys},
                kTraining)
            .item<double>(),
        expected, 1e-4);
    for (int i = 0; i < 3; ++i) queue.emplace_back(samples[i], keys[i]);
    while (queue.size() > 4) queue.erase(queue.begin());
  }
}

TEST_F(Losses, LinearCombinerComputesTheWeightedSum) {
  const auto combiner =
      create("combiner", "linear", {{"weights", {2.0, 0.5}}}, {1, 1, 1, 1}, 2, {"a", "b"});
  EXPECT_FLOAT_EQ(combiner->forward(at::tensor({3.0F, 4.0F}), kTraining).item<float>(), 8);
}

TEST_F(Losses, UncertaintyFollowsEquation7AndKeepsAGradientAtItsBound) {
  const auto compute_total_and_gradient = [&](const char* form, float first_log_variance) {
    const auto combiner =
        create("combiner", "uncertainty", {{"form", form}}, {1, 1, 1, 1}, 2, {"a", "b"});
    const at::Tensor raw_log_variance = combiner->state().at(0).value;
    raw_log_variance.detach()[0] = first_log_variance;
    const at::Tensor total = combiner->forward(at::tensor({3.0F, 4.0F}), kTraining);
    total.backward();
    return std::pair(total.item<double>(), raw_log_variance.grad()[0].item<double>());
  };
  EXPECT_NEAR(compute_total_and_gradient("printed", 2).first, 3 * std::exp(-2) + 2 + 4, 1e-5);
  EXPECT_NEAR(compute_total_and_gradient("printed", 2).second, 1 - 3 * std::exp(-2), 1e-5);
  EXPECT_LT(compute_total_and_gradient("default", -9).first, 3 * std::exp(3) - 3 + 4);
  EXPECT_LT(compute_total_and_gradient("default", -9).second, -0.1);
}

TEST_F(Losses, PartitionersAssignEachFrameAndJointToOnePart) {
  const at::Tensor temporal = create("partitioner", "temporal", {}, {1, 13, 25, 4})->partition({});
  EXPECT_TRUE((temporal.sum(0) == 1).all().item<bool>());
  EXPECT_TRUE(temporal.select(2, 0).argmax(0).equal(
      at::tensor({0, 0, 0, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4}, at::kLong)));
  const at::Tensor spatial = create("partitioner", "spatial", {}, {1, 13, 25, 4})->partition({});
  EXPECT_TRUE((spatial.sum(0) == 1).all().item<bool>());
  EXPECT_TRUE(spatial.select(1, 0).sum(1).equal(at::tensor({5.0F, 6.0F, 6.0F, 4.0F, 4.0F})));
}

}  // namespace
}  // namespace skelbench
