#include "fixture.hpp"

namespace skelbench {
namespace {

class Covariance : public Components {
 protected:
  /// Returns clips with six values per frame: a linear mix of latent factors of unequal variance.
  at::Tensor sample_clips(int64_t clips) const {
    return at::randn({clips, 1, 12, 6}).matmul(mixing_matrix).add(2).view({clips, 1, 12, 2, 3});
  }
  at::Tensor get_pca_state(const std::string& name) const {
    return get_tensors(encoder->state()).at("pca." + name).clone();
  }

  at::Tensor mixing_matrix = at::randn({6, 6}) * at::logspace(0, -1, 6).unsqueeze(1);
  std::unique_ptr<Component> encoder =
      create("encoder", "covariance", {{"components", 4}, {"limit", 9.0}}, {1, 12, 2, 3});
};

TEST_F(Covariance, LearnsThePrincipalComponentsOfAllItsBatches) {
  const at::Tensor clips = sample_clips(4000), rows = clips.view({-1, 6}).to(at::kDouble);
  at::Tensor first_basis;
  for (const at::Tensor& batch : clips.split(400)) {
    encoder->forward(batch, kTraining);
    if (!first_basis.defined()) first_basis = get_pca_state("basis");
  }
  EXPECT_LT(relative_error(get_pca_state("mean"), rows.mean(0)), 1e-5);
  const auto [left_vectors, singular_values, right_vectors] =
      at::linalg_svd((rows - rows.mean(0)) / rows.std(0, true), /*full_matrices=*/false);
  const at::Tensor basis = get_pca_state("basis").to(at::kDouble);
  EXPECT_LT(
      relative_error(right_vectors.narrow(0, 0, 4).mm(basis / basis.norm(2, 0)).abs(), at::eye(4)),
      0.02);
  // No component has flipped its sign since the first batch.
  EXPECT_GT((first_basis * basis).sum(0).min().item<double>(), 0);
}

TEST_F(Covariance, ExcludesAbsentPersonsFromItsStatistics) {
  const auto two_person_encoder =
      create("encoder", "covariance", {{"components", 4}, {"limit", 9.0}}, {2, 12, 2, 3});
  const at::Tensor clips = sample_clips(50),
                   two_person_clips = at::cat({clips, at::zeros_like(clips)}, 1);
  encoder->forward(clips, kTraining);
  two_person_encoder->forward(two_person_clips, kTraining);
  two_person_encoder->forward(at::zeros_like(two_person_clips), kTraining);
  const TensorMap learned = get_tensors(two_person_encoder->state());
  for (const std::string name : {"mean", "square", "moments"})
    EXPECT_LT(relative_error(learned.at("pca." + name), get_pca_state(name)), 1e-4) << name;
}

TEST_F(Covariance, OutputsSecondMomentsWithSaturatedEigenvalues) {
  encoder->forward(sample_clips(50), kTraining);
  const at::Tensor clip = sample_clips(1), mean = get_pca_state("mean");
  const at::Tensor poses =
      ((clip.view({12, 6}) - mean) / (get_pca_state("square") - mean * mean).sqrt())
          .mm(get_pca_state("basis"));
  const at::Tensor frames = at::zeros({12, 8}), cumulative_sums = frames.slice(1, 4, 6);
  for (int t = 0; t < 12; ++t) {
    frames[t].slice(0, 0, 4) = poses[t];
    cumulative_sums[t] = (poses - poses.mean(0)).slice(0, 0, t + 1).sum(0).slice(0, 0, 2) * 16 / 12;
    frames[t][6] = poses[std::min(t + 1, 11)][0] - poses[std::max(t - 1, 0)][0];
    frames[t][7] = 8.0 * t / 11 - 4;
  }
  cumulative_sums.sub_(cumulative_sums.mean(0));
  const auto [eigenvalues, eigenvectors] =
      at::linalg_eigh(frames.t().mm(frames).to(at::kDouble) / 12);
  const at::Tensor expected =
      (eigenvectors * (eigenvalues / (eigenvalues + 0.3))).mm(eigenvectors.t());
  EXPECT_LT(relative_error(encoder->forward(clip, {}).flatten(),
                           expected.masked_select(at::ones({8, 8}, at::kBool).triu())),
            1e-4);
}

}  // namespace
}  // namespace skelbench
