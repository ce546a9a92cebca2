#include "fixture.hpp"

namespace skelbench {
namespace {

class Selectors : public Components {
 protected:
  at::Tensor run_selector(const std::string& name, const Json& options) {
    return create("view_selector", name, options, {2, 6, 25, 3})
        ->forward(batch, {.points = &anchors});
  }

  at::Tensor batch = at::randn({3, 2, 6, 25, 3}), anchors;
};

TEST_F(Selectors, FixedAnchorsGiveTheCosineAtEachJoint) {
  const at::Tensor pose = batch.mean(2, /*keepdim=*/true);
  const at::Tensor cosines =
      at::cosine_similarity(batch - pose.narrow(3, 3, 1), batch - pose.narrow(3, 7, 1), 4);
  EXPECT_LT(relative_error(run_selector("fixed_anchors",
                                        {{"joints", {"head", "left_hand"}}, {"fusion", "stack"}})
                               .squeeze(4),
                           cosines),
            1e-5);
}

TEST_F(Selectors, SapFusesItsStackedViews) {
  const at::Tensor stack = run_selector("sap", {{"views", 3}, {"fusion", "stack"}});
  for (const auto& [fusion, fused] :
       {std::pair("sum", stack.sum(4)), {"mean", stack.mean(4)}, {"max", stack.amax(4)}})
    EXPECT_LT(
        relative_error(run_selector("sap", {{"views", 3}, {"fusion", fusion}}).squeeze(4), fused),
        1e-5)
        << fusion;
  EXPECT_TRUE(run_selector("sap", {{"views", 3}, {"fusion", "stack"}, {"coordinates", true}})
                  .equal(at::cat({batch, stack}, 4)));
  EXPECT_EQ(run_selector("sap", {{"views", 1}}).size(4), 1);
}

TEST_F(Selectors, SapAnchorsFollowTheAnchorsOption) {
  const at::Tensor pose = batch.mean(2);
  run_selector("sap", {{"anchors", "joints"}, {"alpha", 1e5}});
  EXPECT_LT((anchors.unsqueeze(3) - pose.unsqueeze(2)).norm(2, 4).amin(3).max().item<double>(),
            1e-3);
  run_selector("sap", {{"anchors", "within"}, {"alpha", 0.0}});
  EXPECT_LT(relative_error(anchors, pose.mean(2, /*keepdim=*/true).expand_as(anchors)), 1e-5);
}

TEST_F(Selectors, ViewAdaptiveIsInitiallyTheIdentityAndAlwaysRigid) {
  batch.select(1, 1).zero_();
  const auto selector = create("view_selector", "view_adaptive", {}, {2, 6, 25, 3});
  EXPECT_TRUE(selector->forward(batch, {}).equal(batch));
  for (const StateTensor& state : selector->state()) state.value.detach().normal_();
  const at::Tensor moved = selector->forward(batch, {});
  const auto compute_joint_distances = [](const at::Tensor& clips) {
    return clips.diff(1, 3).norm(2, 4);
  };
  EXPECT_GT(relative_error(moved, batch), 0.1);
  EXPECT_LT(relative_error(compute_joint_distances(moved), compute_joint_distances(batch)), 1e-5);
  EXPECT_FALSE(moved.select(1, 1).any().item<bool>());
}

TEST_F(Selectors, InvariantsMatchTheirDefinitions) {
  const at::Tensor result = run_selector("invariants", {{"joints", {"head"}}});
  ASSERT_EQ(result.size(4), 3 + 1 + 2 + 4);
  const at::Tensor centre = batch.mean(3, /*keepdim=*/true), offsets = batch - centre;
  const at::Tensor up = at::tensor({0.F, 1.F, 0.F}).view({1, 1, 1, 1, 3});
  const auto get_joint = [&](int index) { return batch.narrow(3, index, 1); };
  at::Tensor lateral_axis =
      (get_joint(8) - get_joint(4) + get_joint(16) - get_joint(12)) * (1 - up);
  lateral_axis /= lateral_axis.norm(2, 4, true);
  const at::Tensor previous_centre = at::cat({centre.narrow(2, 0, 1), centre.slice(2, 0, -1)}, 2);
  int64_t channel = 3;
  EXPECT_LT(relative_error(result.narrow(4, 0, 3), offsets), 1e-5);
  for (const at::Tensor& expected :
       {(batch - get_joint(3)).norm(2, 4), (offsets * lateral_axis).sum(4),
        (offsets * at::linalg_cross(lateral_axis, up)).sum(4),
        (centre - previous_centre).norm(2, 4), (centre - centre.narrow(2, 0, 1)).norm(2, 4),
        (centre - centre.narrow(2, 5, 1)).norm(2, 4),
        (centre - centre.mean(2, true)).select(4, 1)}) {
    EXPECT_LT(relative_error(result.select(4, channel), expected.expand({3, 2, 6, 25})), 1e-4)
        << channel;
    ++channel;
  }
}

TEST_F(Selectors, InvariantsIgnoreYawAndTranslationAndKeepMissingJointsZero) {
  batch.select(1, 1).zero_();
  batch.select(3, 7).zero_();
  batch.slice(2, 4).zero_();
  const at::Tensor present = (batch != 0).any(4, /*keepdim=*/true);
  const at::Tensor original = run_selector("invariants", {{"coordinates", false}});
  EXPECT_FALSE((original * ~present).any().item<bool>());

  const at::Tensor rotation =
      at::tensor({.6F, 0.F, .8F, 0.F, 1.F, 0.F, -.8F, 0.F, .6F}).view({3, 3});
  batch = (batch.matmul(rotation) + at::tensor({3.F, 1.F, -2.F})) * present;
  EXPECT_LT(relative_error(run_selector("invariants", {{"coordinates", false}}), original), 1e-5);

  batch = batch.index_select(4, at::tensor({0, 2, 1}));
  EXPECT_LT(relative_error(run_selector("invariants", {{"coordinates", false}, {"vertical", "z"}}),
                           original),
            1e-5);
}

TEST_F(Selectors, InvariantsWithEitherSideAreMirrorInvariant) {
  const at::Tensor clips = batch, mirrors = at::tensor(data.layout.mirrors, at::kLong),
                   mirrored_clips = clips.index_select(3, mirrors) * at::tensor({-1.F, 1.F, 1.F});
  const auto compute_invariants = [&](const at::Tensor& input, bool either_side) {
    batch = input;
    return run_selector("invariants", {{"joints", {"left_hand", "head", "right_hand"}},
                                       {"speed", true},
                                       {"radius", true},
                                       {"either_side", either_side}});
  };
  const at::Tensor sorted = compute_invariants(clips, true),
                   unsorted = compute_invariants(clips, false),
                   unsorted_mirrored = compute_invariants(mirrored_clips, false);
  EXPECT_LT(relative_error(compute_invariants(mirrored_clips, true), sorted), 1e-5);
  EXPECT_LT(at::minimum((sorted - unsorted).abs(), (sorted - unsorted_mirrored).abs())
                .max()
                .item<float>(),
            1e-4);
  // Sorting preserves the absolute values; only signs may change.
  EXPECT_LT(relative_error(sorted.abs().sum({3, 4}), unsorted.abs().sum({3, 4})), 1e-5);
}

TEST_F(Selectors, InvariantsSupportRadiusSpeedAndMidlineTravel) {
  const at::Tensor full_output = run_selector("invariants", {{"speed", true}, {"radius", true}}),
                   offsets = batch - batch.mean(3, true),
                   midline = run_selector("invariants", {{"travel", "midline"}});
  EXPECT_LT(relative_error(full_output.select(4, -5).slice(2, 1), offsets.diff(1, 2).norm(2, 4)),
            1e-5);
  EXPECT_LT(relative_error(full_output.select(4, -6),
                           at::hypot(offsets.select(4, 0), offsets.select(4, 2))),
            1e-5);
  const at::Tensor midline_mask =
      at::zeros({25, 1}).index_fill(0, at::tensor({0, 1, 2, 3, 20}, at::kLong), 1);
  EXPECT_TRUE(midline.slice(4, -4).equal(full_output.slice(4, -4) * midline_mask));
}

TEST_F(Selectors, InvariantsUseZAsTheVerticalAxisOfAlignedClips) {
  assemble("view_selector: invariants", 6, 60);
  for (const bool aligned : {false, true}) {
    context->config.data.align = aligned;
    const auto selector =
        context->create_component("view_selector", "", context->config.model.view_selector,
                                  context->get_clip_shape(), at::kCPU);
    EXPECT_TRUE(selector->forward(batch, {}).equal(
        run_selector("invariants", {{"vertical", aligned ? "z" : "y"}})));
  }
}

}  // namespace
}  // namespace skelbench
