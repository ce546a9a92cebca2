#include "fixture.hpp"

namespace skelbench {
namespace {

class Augmentations : public Components {
 protected:
  Augmentations() { clip[1].zero_(); }

  at::Tensor augment(const std::string& name, const Json& options = {}, uint64_t seed = 0) {
    return create("augmentation", name, options, {2, 20, 25, 3})->forward(clip, {true, Seed(seed)});
  }

  /// Returns the least-squares linear map from `clip` to `result`, and expects the fit to be exact.
  at::Tensor fit_linear_map(const at::Tensor& result) {
    const at::Tensor before = clip[0].flatten(0, 1), after = result[0].flatten(0, 1);
    const at::Tensor matrix = before.pinverse().mm(after);
    EXPECT_LT(relative_error(before.mm(matrix), after), 1e-5);
    return matrix.t();
  }

  at::Tensor clip = at::randn({2, 100, 25, 3});
};

TEST_F(Augmentations, AreDeterministicPerSeedAndPreserveTheInputAndAbsentPersons) {
  const at::Tensor original = clip.clone();
  for (const Declaration& component : registry.get_declarations()) {
    if (component.kind != "augmentation") continue;
    SCOPED_TRACE(component.name);
    int differing_count = 0;
    for (uint64_t seed = 0; seed < 8; ++seed) {
      const at::Tensor result = augment(component.name, {}, seed);
      EXPECT_TRUE(result.equal(augment(component.name, {}, seed)));
      EXPECT_FALSE(result[1].any().item<bool>());
      differing_count += result.equal(augment(component.name)) ? 0 : 1;
    }
    EXPECT_GT(differing_count, 0);
    EXPECT_TRUE(clip.equal(original));
  }
}

TEST_F(Augmentations, AMissingJointStaysMissingAndACentredJointStaysPresent) {
  // Both are on the midline, so mirror keeps their indices.
  constexpr int64_t kMissingJoint = 3, kCentreJoint = 1;
  clip[0].select(1, kMissingJoint).zero_();
  clip[0].select(1, kCentreJoint).copy_(at::tensor({1e-12F, 0.F, 0.F}));
  for (const Declaration& component : registry.get_declarations()) {
    if (component.kind != "augmentation") continue;
    SCOPED_TRACE(component.name);
    const bool drops_joints =
        component.name == "node_dropping" || component.name == "joint_masking";
    for (uint64_t seed = 0; seed < 4; ++seed) {
      const at::Tensor present = augment(component.name, {}, seed)[0].ne(0).any(2);
      EXPECT_FALSE(present.select(1, kMissingJoint).any().item<bool>());
      EXPECT_TRUE(drops_joints || present.select(1, kCentreJoint).all().item<bool>());
    }
  }
}

TEST_F(Augmentations, TemporalSubgraphKeeps95ConsecutiveFramesFromAnyStart) {
  std::set<int64_t> starts;
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const at::Tensor result = augment("temporal_subgraph", {}, seed);
    for (int64_t start = 0; start <= 5; ++start) {
      if (result.equal(clip.narrow(1, start, 95))) starts.insert(start);
    }
  }
  EXPECT_EQ(starts.size(), 6);
}

TEST_F(Augmentations, FramesAreCroppedOrSampledInOrder) {
  clip[0] = at::arange(100).view({-1, 1, 1});
  const auto get_source_frames = [&](const std::string& name, const Json& options) {
    return augment(name, options)[0].amax({1, 2});
  };
  const at::Tensor cropped = get_source_frames("crop_resize", {{"low", 0.1}, {"min_frames", 64}});
  EXPECT_GE(cropped.size(0), 64);
  EXPECT_TRUE((cropped.diff() == 1).all().item<bool>());
  EXPECT_TRUE(get_source_frames("frame_sampling", {}).floor_divide(5).equal(at::arange(20.0)));
  EXPECT_TRUE(
      (get_source_frames("frame_sampling", {{"from", "anywhere"}}).diff() >= 0).all().item<bool>());
}

TEST_F(Augmentations, NodeDroppingZeroesWholeJoints) {
  const at::Tensor result = augment("node_dropping", {{"chance", 1.0}, {"share", 0.2}});
  const at::Tensor keep_mask = result.abs().sum({0, 1, 3}) > 0;
  EXPECT_EQ(keep_mask.sum().item<int>(), 20);
  EXPECT_TRUE(result.equal(clip * keep_mask.unsqueeze(1)));
}

TEST_F(Augmentations, JointMaskingZeroesAContiguousFrameRange) {
  const at::Tensor result = augment("joint_masking", {{"chance", 1.0}, {"length", 0.3}});
  const at::Tensor keep_mask = (result[0] != 0).any(2).to(at::kFloat);
  EXPECT_TRUE(result.equal(clip * keep_mask.unsqueeze(2)));
  EXPECT_TRUE((keep_mask.sum(0) == 70).all().item<bool>());
  EXPECT_LE(keep_mask.diff(1, 0).abs().sum(0).max().item<int>(), 2);
}

TEST_F(Augmentations, MirrorSwapsLeftAndRightJointsAndScaleIsUniform) {
  const at::Tensor mirrored = augment("mirror", {{"chance", 1.0}}),
                   axis_signs = at::tensor({-1.F, 1.F, 1.F});
  EXPECT_TRUE(mirrored.select(2, 7).equal(clip.select(2, 11) * axis_signs));
  EXPECT_TRUE(mirrored.select(2, 3).equal(clip.select(2, 3) * axis_signs));
  EXPECT_LT(relative_error(fit_linear_map(augment("scale", {{"low", 2.0}, {"high", 2.0}})),
                           2 * at::eye(3)),
            1e-5);
}

TEST_F(Augmentations, NodePerturbationNoiseHasTheConfiguredStandardDeviation) {
  const at::Tensor noise = (augment("node_perturbation") - clip)[0];
  EXPECT_NEAR(noise.std().item<double>(), 0.05, 0.002);
  EXPECT_NEAR(noise.mean().item<double>(), 0, 0.002);
}

TEST_F(Augmentations, ViewRotationIsOrthogonalAndWithinItsAngleLimits) {
  const at::Tensor matrix = fit_linear_map(augment("view_rotation"));
  EXPECT_LT(relative_error(matrix.mm(matrix.t()), at::eye(3)), 1e-5);
  EXPECT_NEAR(matrix.det().item<double>(), 1, 1e-5);
  EXPECT_LE(std::abs(matrix[0][2].item<double>()), std::sin(17 * M_PI / 180));
  EXPECT_NEAR(fit_linear_map(augment("view_rotation", {{"degrees", {0.0, 90.0, 0.0}}}))[1][1]
                  .item<double>(),
              1, 1e-5);
}

TEST_F(Augmentations, ShearHasOnesOnItsDiagonalAndSmallFactorsElsewhere) {
  const at::Tensor matrix = fit_linear_map(augment("shear"));
  EXPECT_LT(relative_error(matrix.diagonal(), at::ones(3)), 1e-5);
  EXPECT_EQ(((matrix > 0.01) & (matrix < 0.1)).sum().item<int>(), 6);
}

}  // namespace
}  // namespace skelbench
