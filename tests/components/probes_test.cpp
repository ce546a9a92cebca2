#include "evaluation/probes.hpp"

#include <ATen/record_function.h>

#include "base/text.hpp"
#include "evaluation/scoring.hpp"
#include "fixture.hpp"

namespace skelbench {
namespace {

using Probes = Workspace;

at::Tensor standardise_with_bias(const at::Tensor& features) {
  const at::Tensor x = features.to(at::kDouble);
  return at::constant_pad_nd((x - x.mean(0)) / x.std(0, /*unbiased=*/false), {0, 1}, 1);
}

Json make_linear_options(int64_t epochs, int64_t batch) {
  return {{"epochs", epochs}, {"batch", batch}, {"lr", 0.1}, {"weight_decay", 1e-2}};
}

TEST_F(Probes, TheLinearProbeAveragesAPartialBatchOverItsActualSize) {
  at::manual_seed(0);
  const at::Tensor features = at::randn({21, 6}), labels = at::arange(21) % 3,
                   x = standardise_with_bias(features);
  for (const int64_t batch : {8, 64}) {
    // The reference uses autograd's gradient of the mean cross-entropy, with an explicit Nesterov
    // update.
    const at::Tensor weight = at::zeros({7, 3}, at::kDouble).requires_grad_();
    at::Tensor velocity = at::zeros({7, 3}, at::kDouble);
    int64_t epoch = 0;
    for (const double learning_rate : {0.1, 0.1, 0.1, 0.1, 0.1, 1e-2, 1e-2, 1e-3, 1e-4}) {
      const at::Tensor order = at::tensor(Random(Seed(1)[epoch++]).permutation(21));
      for (const at::Tensor& rows : order.split(batch)) {
        at::cross_entropy_loss(x.index_select(0, rows).mm(weight), labels.take(rows)).backward();
        const at::Tensor gradient =
            std::exchange(weight.mutable_grad(), {}) + 1e-2 * weight.detach();
        velocity = 0.9 * velocity + gradient;
        weight.detach().sub_(gradient + 0.9 * velocity, learning_rate);
      }
    }
    const LinearProbe probe = train_linear_probe(features, labels, 3, make_linear_options(9, batch),
                                                 Seed(1), EventLog("events.jsonl"));
    EXPECT_LT(relative_error(probe.compute_scores(features), x.mm(weight).detach()), 1e-5) << batch;
  }
}

TEST_F(Probes, RidgeInSeveralChunksMatchesTheDenseSolution) {
  constexpr int64_t kClipCount = 5000, kClassCount = 500, kFeatureCount = 8;
  ASSERT_LT(2 * get_chunk_rows(kClassCount), kClipCount);
  at::manual_seed(0);
  const at::Tensor
      labels = at::cat({at::arange(kClassCount),
                        at::randint(kClassCount, {kClipCount - kClassCount}, at::kLong)}),
      features = at::randn({kClipCount, kFeatureCount}) +
                 at::randn({kClassCount, kFeatureCount}).index_select(0, labels),
      x = standardise_with_bias(features), y = at::one_hot(labels).to(at::kDouble),
      sample_weights = kClipCount / (kClassCount * y.sum(0).take(labels)),
      penalty = at::constant_pad_nd(at::full({kFeatureCount}, 0.3 * kFeatureCount), {0, 1}).diag(),
      projection = ((x.t() * sample_weights).mm(x) + penalty).inverse().mm(x.t() * sample_weights),
      fitted = x.mm(projection.mm(y)),
      errors = (y - fitted) / (1 - (x * projection.t()).sum(1, /*keepdim=*/true)),
      variance = (errors.square() * sample_weights.unsqueeze(1)).mean(),
      stddev = (y - errors).std(0, /*unbiased=*/false),
      calibrated = (fitted - (y - errors).mean(0)) / stddev * stddev.mean() + 1.0 / kClassCount;
  for (const bool calibrate : {false, true}) {
    EXPECT_LT(
        relative_error(
            fit_ridge_probe(features, labels, kClassCount, 0.3, calibrate).compute_scores(features),
            (calibrate ? calibrated : fitted) / variance),
        1e-5);
  }
}

TEST_F(Probes, ScoringInSeveralChunksRanksTiesAsAStableSortDoes) {
  at::manual_seed(0);
  const at::Tensor scores = at::randint(200, {5000, 500}, at::kFloat),
                   order = scores.argsort(/*stable=*/true, 1, /*descending=*/true),
                   ranks = at::randint(9, {5000, 1}, at::kLong),
                   labels = order.gather(1, ranks).squeeze(1);
  const StageDirectory directory(fs::current_path());
  score_classes({{"scores", scores}, {"labels", labels}}, std::vector<std::string>(500), directory,
                EventLog(directory.get_event_log_file()));
  const Strings lines = split(read_file(directory.get_event_log_file()), '\n');
  int64_t correct_count = 0;
  const Json confusion = Json::parse(lines.at(0)), results = Json::parse(lines.at(1))["values"];
  for (const Json& entry : confusion["counts"])
    correct_count += entry[0] == entry[1] ? entry[2].get<int64_t>() : 0;
  EXPECT_EQ(correct_count, (ranks == 0).sum().item<int64_t>());
  EXPECT_DOUBLE_EQ(results["top1"], (ranks < 1).sum().item<double>() / 50);
  EXPECT_DOUBLE_EQ(results["top5"], (ranks < 5).sum().item<double>() / 50);
}

int64_t max_element_count = 0;

void record_output_sizes(const at::RecordFunction& call, at::ObserverContext* /*context*/) {
  for (const c10::IValue& output : call.outputs()) {
    if (output.isTensor() && output.toTensor().defined())
      max_element_count = std::max(max_element_count, output.toTensor().numel());
  }
}

TEST_F(Probes, NoTemporaryIsAsLargeAsTrainingClipsTimesClassesOrQueries) {
  constexpr int64_t kClipCount = 40'000, kClassCount = 1000;
  const at::Tensor features = at::randn({kClipCount, 4}),
                   labels = at::arange(kClipCount) % kClassCount,
                   queries = features.slice(0, 0, 1000);
  const at::RecordFunctionGuard recording;
  const at::CallbackHandle handle = at::addThreadLocalCallback(
      at::RecordFunctionCallback(nullptr, record_output_sizes).needsOutputs(true));
  fit_ridge_probe(features, labels, kClassCount, 0.3, /*calibrate=*/true);
  train_linear_probe(features, labels, kClassCount, make_linear_options(1, 256), Seed(1),
                     EventLog("events.jsonl"));
  const at::Tensor scores = compute_knn_scores(features, labels, queries, kClassCount, 1);
  at::removeCallback(handle);
  EXPECT_GE(max_element_count, features.numel());
  EXPECT_LT(max_element_count, kClipCount * kClassCount / 2);
  EXPECT_GT((scores.argmax(1) == at::arange(1000)).sum().item<int64_t>(), 990);
}

}  // namespace
}  // namespace skelbench
