#include "fixture.hpp"

namespace skelbench {
namespace {

TEST_F(Components, SupervisedClassifierOfOddSizesMatchesTheReferenceGradients) {
  data.classes.resize(71);
  const auto objective = create("objective", "supervised", {}, {1, 1, 1, 37}, 1);
  const at::Tensor x = at::randn({1, 13, 37}).requires_grad_(), labels = at::arange(13) * 5;
  const TensorMap state = get_tensors(objective->state());
  const at::Tensor weight = state.at("fc.weight"), bias = state.at("fc.bias");
  const auto compute_loss_and_gradients = [&](const at::Tensor& loss) {
    loss.sum().backward();
    std::vector results{loss.detach().view({1})};
    for (const at::Tensor& value : {x, weight, bias})
      results.push_back(std::exchange(value.mutable_grad(), {}).flatten());
    return at::cat(results);
  };
  EXPECT_LT(relative_error(compute_loss_and_gradients(objective->compute_losses(
                               {.features = x, .labels = labels}, kTraining)),
                           compute_loss_and_gradients(
                               at::cross_entropy_loss(at::linear(x[0], weight, bias), labels))),
            1e-6);
}

}  // namespace
}  // namespace skelbench
