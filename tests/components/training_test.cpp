#include "algorithms/algorithms.hpp"
#include "data/formats.hpp"
#include "evaluation/probes.hpp"
#include "experiment/plan.hpp"
#include "fixture.hpp"
#include "training/trainer.hpp"

namespace skelbench {
namespace {

class Training : public Components {
 protected:
  StageContext make_context(const std::string& yaml) {
    write_experiment(yaml);
    const Plan plan(load_grid("e.yaml", {}, registry), registry);
    const auto stage = std::get<TrainStage>(plan.make_specification(plan.get_stages()[0]));
    dataset = open_dataset(stage.config.data);
    split = split_dataset(dataset, stage.config.data);
    return {stage.config, stage.plugins, dataset, Seed(0)};
  }

  /// Returns the dataset clip that matches each tensor in one epoch of unaugmented batches, indexed
  /// as [sample][view].
  std::vector<std::vector<ClipInfo>> identify_epoch_clips(const StageContext& context) {
    const at::Tensor all_clips = ClipLoader(context).load_clips(dataset.get_all_indices());
    Sampler sampler(context, split.train, /*by_take=*/true, /*with_labels=*/false);
    std::vector<std::vector<ClipInfo>> samples;
    for (int64_t step = 0; step < sampler.get_steps_per_epoch(); ++step) {
      const Batch batch = sampler.load_batch(step);
      EXPECT_FALSE(batch.labels.defined());
      for (const at::Tensor& views : batch.clips.unflatten(0, {2, -1}).unbind(1)) {
        auto& sample = samples.emplace_back();
        for (const at::Tensor& clip : views.unbind()) {
          sample.push_back(
              dataset.clips[(all_clips - clip).abs().sum({1, 2, 3, 4}).argmin().item<int64_t>()]);
        }
      }
    }
    return samples;
  }

  Dataset dataset;
  Split split;
};

TEST_F(Training, CamerasArePairedWithinTheTrainingSplitAndEachTakeIsSampledOncePerEpoch) {
  std::set<std::string> takes;
  for (const auto& views : identify_epoch_clips(make_context("train: {augment: []}"))) {
    EXPECT_EQ(views[0].take, views[1].take);
    EXPECT_EQ((std::set{views[0].view, views[1].view}), (std::set<std::string>{"1", "2"}));
    EXPECT_TRUE(takes.insert(views[0].take).second);
  }
  EXPECT_EQ(takes.size(), 12);
}

TEST_F(Training, AugmentationPositivesPairAClipWithItself) {
  for (const auto& views :
       identify_epoch_clips(make_context("train: {augment: [], positives: augmentations}"))) {
    EXPECT_EQ(views[0].name, views[1].name);
  }
}

TEST_F(Training, TestShareCropsTheMiddleOfAClipOutsideTraining) {
  const Indices first_clip{0};
  const std::string yaml_prefix = "data: {center: none, fit: pad, frames: 60";
  const at::Tensor full = ClipLoader(make_context(yaml_prefix + "}")).load_clips(first_clip),
                   half = ClipLoader(make_context(yaml_prefix + ", test_share: 0.5}"))
                              .load_clips(first_clip);
  const int64_t frames = dataset.clips[0].frames, kept_frames = (frames + 1) / 2;
  EXPECT_TRUE(half.narrow(2, 0, kept_frames)
                  .equal(full.narrow(2, (frames - kept_frames) / 2, kept_frames)));
  EXPECT_FALSE(half.slice(2, kept_frames).any().item<bool>());
}

TEST_F(Training, AnAugmentationsRandomTensorsComeFromItsOwnSeed) {
  registry = create_registry({get_test_plugin_path()});
  const StageContext context = make_context("train: {augment: [random_operations]}");
  const ClipLoader loader(context);
  const auto augment = [&](uint64_t seed) {
    return loader.load_augmented_clips(Indices{0}, std::vector{Seed(seed)});
  };
  at::manual_seed(1);
  const at::Tensor expected_global_values = at::rand({4});
  at::manual_seed(1);
  const at::Tensor seed_0_output = augment(0);
  EXPECT_TRUE(at::rand({4}).equal(expected_global_values));
  EXPECT_TRUE(augment(0).equal(seed_0_output));
  EXPECT_FALSE(augment(1).equal(seed_0_output));
}

TEST_F(Training, ResumesBitForBitFromACheckpoint) {
  for (const std::string optimizer : {"sgd", "adamw"}) {
    const StageContext context = make_context("train: {average: 1, optimizer: " + optimizer + "}");
    const Model uninterrupted(context), resumed(context);
    Trainer uninterrupted_trainer(context, uninterrupted, split.train),
        resumed_trainer(context, resumed, split.train);
    uninterrupted_trainer.step();
    save_safetensors("checkpoint", uninterrupted_trainer.make_checkpoint());
    resumed_trainer.load_checkpoint(load_safetensors("checkpoint"));
    for (Trainer* trainer : {&uninterrupted_trainer, &resumed_trainer}) {
      while (trainer->get_completed_steps() < trainer->get_total_steps()) trainer->step();
    }
    const TensorMap expected = uninterrupted_trainer.make_checkpoint();
    for (const auto& [name, tensor] : resumed_trainer.make_checkpoint())
      EXPECT_TRUE(tensor.equal(expected.at(name))) << name;
    EXPECT_EQ(uninterrupted_trainer.collect_metric_means(), resumed_trainer.collect_metric_means());
  }
  fs::resize_file("checkpoint", fs::file_size("checkpoint") - 1);
  EXPECT_THROW(load_safetensors("checkpoint"), InputError);
}

TEST_F(Training, AverageCoversTheWeightsAndStatisticsOfTheFinalSteps) {
  const std::string yaml_prefix = "train: {objective: moco, epochs: 4, batch: 6";
  const StageContext averaging_context = make_context(yaml_prefix + ", average: 0.375}"),
                     baseline_context = make_context(yaml_prefix + "}");
  const Model averaged(averaging_context), baseline(baseline_context);
  Trainer averaging_trainer(averaging_context, averaged, split.train),
      baseline_trainer(baseline_context, baseline, split.train);
  ASSERT_EQ(averaging_trainer.get_total_steps(), 8);
  std::map<std::string, std::vector<at::Tensor>> history;
  while (averaging_trainer.get_completed_steps() < 8) {
    averaging_trainer.step();
    baseline_trainer.step();
    for (const StateTensor& state : baseline.get_state())
      history[state.name].push_back(state.value.clone());
  }
  int statistic_count = 0;
  for (const StateTensor& state : averaged.get_state()) {
    const at::Tensor values_by_step = at::stack(history[state.name]);
    const bool is_running_statistic =
        state.name.starts_with("encoder.") && state.name.ends_with("running_var");
    statistic_count += is_running_statistic ? 1 : 0;
    if (state.trainable || is_running_statistic) {
      EXPECT_TRUE(state.value.allclose(values_by_step.slice(0, 5).mean(0), 1e-5, 1e-6))
          << state.name;
    } else if (!state.name.starts_with("encoder.")) {
      EXPECT_TRUE(state.value.equal(values_by_step[7])) << state.name;
    }
  }
  EXPECT_GT(statistic_count, 0);
}

TEST_F(Training, TheEmaEncoderIsAMovingAverageOfTheTrainedEncoder) {
  const StageContext context = make_context("train: {objective: {use: moco, momentum: 0.75}}");
  const Model model(context);
  Trainer trainer(context, model, split.train);
  const TensorMap state = get_tensors(model.get_state());
  const at::Tensor trained_weight = state.at("encoder.l2.gcn1.Linear_weight").detach(),
                   initial_weight = trained_weight.clone();
  trainer.step();
  const at::Tensor expected = 0.75 * initial_weight + 0.25 * trained_weight;
  trainer.step();
  EXPECT_FALSE(expected.equal(initial_weight));
  EXPECT_LT(relative_error(state.at("slow_copy.encoder.l2.gcn1.Linear_weight"), expected), 1e-6);
}

TEST(Optimizer, SgdAppliesNesterovMomentumAndPerTensorWeightDecay) {
  const at::Tensor value = at::ones({1});
  Optimizer optimizer(
      {"sgd", {{"lr", 0.1}, {"momentum", 0.9}, {"nesterov", true}, {"weight_decay", 0.01}}},
      {{"w", value, true, 10}});
  double weight = 1, velocity = 0;
  for (const double loss_gradient : {0.5, -2.0, 1.0}) {
    value.mutable_grad() = at::full({1}, loss_gradient);
    optimizer.step(0.5);
    const double gradient = loss_gradient + 0.1 * weight;
    velocity = 0.9 * velocity + gradient;
    weight -= 0.05 * (gradient + 0.9 * velocity);
    EXPECT_NEAR(value.item<double>(), weight, 1e-6);
  }
}

TEST(Optimizer, ScheduleMilestonesAreFractionsOfTheTotalSteps) {
  const ComponentConfig schedule{"step",
                                 {{"at", {0.5, 0.75, 0.875}}, {"factor", 0.1}, {"warmup", 0.1}}};
  for (const auto& [step, scale] :
       std::map<int, double>{{0, 0.25}, {3, 1}, {19, 1}, {20, 0.1}, {30, 0.01}, {35, 0.001}}) {
    EXPECT_NEAR(get_schedule_scale(schedule, step, 40), scale, 1e-12) << step;
  }
  EXPECT_NEAR(get_schedule_scale({"cosine", {{"warmup", 0}}}, 20, 40), 0.5, 1e-12);
}

TEST(Ridge, MinimisesItsBalancedLossWithFewerOrMoreClipsThanFeatures) {
  at::manual_seed(0);
  for (const int64_t feature_count : {5, 40}) {
    // Class 0 has 12 clips, class 1 has 3, class 2 none and class 3 has 5.
    const at::Tensor class_sizes = at::tensor({12, 3, 0, 5}, at::kLong),
                     labels = at::repeat_interleave(class_sizes);
    const at::Tensor features = at::randn({20, feature_count}) * 3 + labels.unsqueeze(1);
    const at::Tensor x = (features - features.mean(0)) / features.std(0, /*unbiased=*/false);
    const at::Tensor weight = at::zeros({feature_count, 4}).requires_grad_(),
                     bias = at::zeros({4}).requires_grad_();
    for (int step = 0; step < 2000; ++step) {
      const at::Tensor errors = (x.mm(weight) + bias - at::one_hot(labels, 4)).square().sum(1);
      ((errors / class_sizes.take(labels)).sum() / 3 +
       0.3 * feature_count / 20 * weight.square().sum())
          .backward();
      for (const at::Tensor& value : {weight, bias})
        value.detach().sub_(std::exchange(value.mutable_grad(), {}), 0.02);
    }
    const at::Tensor expected = (x.mm(weight) + bias).detach(),
                     scores = fit_ridge_probe(features, labels, 4, 0.3).compute_scores(features);
    EXPECT_LT(relative_error(scores / scores.norm(), expected / expected.norm()), 1e-4)
        << feature_count;
  }
}

TEST(Ridge, DividesItsScoresByTheLeaveOneOutVariance) {
  at::manual_seed(0);
  const at::Tensor features = at::randn({8, 12}), labels = at::arange(8) % 2,
                   y = at::one_hot(labels).to(at::kFloat);
  const at::Tensor x = at::constant_pad_nd(
      (features - features.mean(0)) / features.std(0, /*unbiased=*/false), {0, 1}, 1);
  const auto fit_and_predict = [&](const at::Tensor& weights) {
    const at::Tensor penalty = at::constant_pad_nd(at::full({12}, 0.3 * 12), {0, 1}).diag();
    return x.mm(((x.t() * weights).mm(x) + penalty).inverse()).mm((x.t() * weights).mm(y));
  };
  const at::Tensor leave_one_out_scores = at::zeros({8, 2});
  for (int clip = 0; clip < 8; ++clip)
    leave_one_out_scores[clip] = fit_and_predict(at::arange(8) != clip)[clip];
  const at::Tensor variance = (leave_one_out_scores - y).square().mean();
  EXPECT_LT(relative_error(fit_ridge_probe(features, labels, 2, 0.3).compute_scores(features),
                           fit_and_predict(at::ones({8})) / variance),
            1e-4);
}

TEST(Ridge, CalibratedLeaveOneOutScoresHaveTheSameMeanAndStandardDeviation) {
  at::manual_seed(0);
  const at::Tensor class_sizes = at::tensor({12, 3, 5}, at::kLong),
                   labels = at::repeat_interleave(class_sizes),
                   features = at::randn({20, 30}) + labels.unsqueeze(1),
                   y = at::one_hot(labels).to(at::kFloat),
                   sample_weights = 20 / (3.0 * class_sizes.take(labels));
  const at::Tensor x = at::constant_pad_nd(
                       (features - features.mean(0)) / features.std(0, /*unbiased=*/false), {0, 1},
                       1),
                   penalty = at::constant_pad_nd(at::full({30}, 0.3 * 30), {0, 1}).diag();
  const auto fit_and_predict = [&](const at::Tensor& weights) {
    return x.mm(((x.t() * weights).mm(x) + penalty).inverse()).mm((x.t() * weights).mm(y));
  };
  const at::Tensor leave_one_out_scores = at::zeros({20, 3});
  for (int clip = 0; clip < 20; ++clip)
    leave_one_out_scores[clip] = fit_and_predict(sample_weights * (at::arange(20) != clip))[clip];
  const at::Tensor stddev = leave_one_out_scores.std(0, /*unbiased=*/false),
                   expected = (fit_and_predict(sample_weights) - leave_one_out_scores.mean(0)) /
                                  stddev * stddev.mean() +
                              1.0 / 3;
  // A fourth class has no clips.
  const at::Tensor scores =
      fit_ridge_probe(features, labels, 4, 0.3, true).compute_scores(features);
  EXPECT_LT(relative_error(scores.slice(1, 0, 3) / scores.norm(), expected / expected.norm()),
            1e-4);
  EXPECT_FALSE(scores.select(1, 3).any().item<bool>());
}

TEST(Ridge, IsConfidentOnlyForSeparableClasses) {
  at::manual_seed(0);
  const at::Tensor labels = at::arange(200) % 2;
  const auto measure_confidence = [&](double class_separation) {
    const auto sample_features = [&] {
      return at::randn({200, 300}) + class_separation * labels.unsqueeze(1);
    };
    return fit_ridge_probe(sample_features(), labels, 2, 0.3)
        .compute_scores(sample_features())
        .softmax(1)
        .amax(1)
        .mean()
        .item<double>();
  };
  EXPECT_LT(measure_confidence(0), 0.85);
  EXPECT_GT(measure_confidence(1), 0.99);
}

TEST(Knn, UsesCosineSimilarityAndMajorityVote) {
  const at::Tensor train = at::tensor({9.F, 0.F, 1.F, .5F, 1.F, .6F}).view({3, 2}),
                   labels = at::tensor({0, 1, 1}, at::kLong);
  const at::Tensor test = at::tensor({1.F, .1F}).view({1, 2});
  for (const auto& [k, label] : std::map<int, int>{{1, 0}, {2, 0}, {3, 1}}) {
    EXPECT_EQ(compute_knn_scores(train, labels, test, 2, k).argmax().item<int>(), label) << k;
  }
}

}  // namespace
}  // namespace skelbench
