#include "fixture.hpp"

namespace skelbench {
namespace {

using ShiftGcn = Components;

TEST_F(ShiftGcn, HasThePublishedParameterCount) {
  const auto encoder = create("encoder", "shift_gcn", {}, {2, 100, 25, 3});
  int64_t count = 256 * 60 + 60;  // the classifier
  for (const StateTensor& state : encoder->state())
    count += state.trainable ? state.value.numel() : 0;
  EXPECT_EQ(count, 690'291);
}

TEST_F(ShiftGcn, AcceptsAnyShape) {
  for (const auto [persons, frames, joints, channels] :
       {sb_shape{1, 1, 1, 1}, {3, 37, 17, 2}, {1, 6, 33, 5}}) {
    const auto encoder =
        create("encoder", "shift_gcn", {{"width", 5}}, {persons, frames, joints, channels});
    const at::Tensor feature_map =
        encoder->forward(at::randn({2, persons, frames, joints, channels}), kTraining);
    EXPECT_EQ(feature_map.sizes().vec(), (Indices{2, persons, (frames + 3) / 4, joints, 20}));
    feature_map.square().mean().backward();
    for (const StateTensor& state : encoder->state()) {
      EXPECT_TRUE(!state.trainable || state.value.grad().isfinite().all().item<bool>())
          << state.name;
    }
  }
}

TEST_F(ShiftGcn, OffsetsFollowTheSignOfTheExactGradient) {
  const at::Tensor input = at::randn({4, 1, 12, 5, 3}),
                   output_gradient = at::randn({4, 1, 3, 5, 16});
  const auto compute_gradient = [&](const char* mode) {
    const auto encoder =
        create("encoder", "shift_gcn", {{"width", 4}, {"offset_gradient", mode}}, {1, 12, 5, 3});
    (encoder->forward(input, kTraining) * output_gradient).sum().backward();
    return get_tensors(encoder->state()).at("l5.tcn1.shift_in.ypos").grad();
  };
  EXPECT_TRUE(compute_gradient("sign").equal(compute_gradient("exact").sign() * 0.01));
}

}  // namespace
}  // namespace skelbench
