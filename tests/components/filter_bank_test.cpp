#include "fixture.hpp"

namespace skelbench {
namespace {

TEST_F(Components, FilterBankMatchesADilatedConvolutionWithReplicationPadding) {
  const at::Tensor batch = at::randn({3, 1, 7, 25, 3});
  for (const std::string readout : {"frames", "pooled"}) {
    const auto encoder = create("encoder", "filter_bank",
                                {{"width", 4},
                                 {"dilations", {3}},
                                 {"readout", readout},
                                 {"limit", readout == "frames" ? 0.0 : 1.5}},
                                {1, 7, 25, 3});
    const TensorMap state = get_tensors(encoder->state());
    const auto batch_normalize = [](const at::Tensor& x) {
      const std::vector<int64_t> reduced_axes{0, 2};
      return (x - x.mean(reduced_axes, true)) / (x.var(reduced_axes, false, true) + 1e-5).sqrt();
    };
    at::Tensor poses = batch_normalize(batch.view({3, 7, 75}).transpose(1, 2));
    if (readout == "pooled") poses.clamp_(-1.5, 1.5);
    const at::Tensor filtered =
        at::conv1d(at::replication_pad1d(poses, {3, 3}),
                   state.at("banks.0.taps.weight").view({4, 3, 75}).transpose(1, 2), {}, 1,
                   at::IntArrayRef{0}, 3);
    const at::Tensor responses =
        (batch_normalize(filtered) + state.at("banks.0.bn.bias").unsqueeze(1))
            .relu()
            .transpose(1, 2);
    const at::Tensor expected =
        readout == "frames" ? responses
                            : at::cat({(responses.mean(1) + 1e-3).sqrt(), responses.amax(1)}, 1);
    EXPECT_LT(relative_error(encoder->forward(batch, kTraining).squeeze(), expected), 1e-5)
        << readout;
  }
}

TEST_F(Components, FilterBankDriftAppliesMeanPoseDifferencesInTrainingOnly) {
  const auto encode = [&](const at::Tensor& batch, double drift,
                          const ForwardContext& forward_context) {
    return create("encoder", "filter_bank", {{"width", 4}, {"drift", drift}}, {1, 7, 25, 3})
        ->forward(batch, forward_context);
  };
  const at::Tensor varied_means = at::randn({3, 1, 7, 25, 3}),
                   equal_means = varied_means - varied_means.mean(2, true) + 1;
  EXPECT_GT(relative_error(encode(varied_means, 1, kTraining), encode(varied_means, 0, kTraining)),
            0.01);
  EXPECT_LT(relative_error(encode(equal_means, 1, kTraining), encode(equal_means, 0, kTraining)),
            1e-5);
  EXPECT_TRUE(encode(varied_means, 1, {}).equal(encode(varied_means, 0, {})));
  // An absent person is neither the target nor the source of a drift.
  equal_means[1].zero_();
  EXPECT_LT(relative_error(encode(equal_means, 1, kTraining), encode(equal_means, 0, kTraining)),
            1e-5);
  // Nor is a joint that is missing in a whole clip, or in some frames of a constant pose.
  equal_means[2].select(2, 4).zero_();
  equal_means.select(3, 5).fill_(1);
  equal_means[0].select(2, 5).slice(1, 3).zero_();
  EXPECT_LT(relative_error(encode(equal_means, 1, kTraining), encode(equal_means, 0, kTraining)),
            1e-5);
}

}  // namespace
}  // namespace skelbench
