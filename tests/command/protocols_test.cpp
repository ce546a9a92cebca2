#include "support/workspace.hpp"

namespace skelbench {
namespace {

class Protocols : public Workspace {
 protected:
  /// Writes e.yaml with a small GRU that learns the synthetic classes in a few epochs.
  static void write_gru_experiment(const std::string& settings) {
    write_experiment("");
    write_file("gru.yaml", R"(
extends: tiny.yaml
data: {format: {subjects: 9, repetitions: 2}, split: xsub, frames: 10}
model: {encoder: {use: gru, width: 16, layers: 1}}
train: {objective: supervised, epochs: 8, batch: 16, optimizer: {use: adamw, lr: 0.01}}
)");
    write_file("e.yaml", "name: e\nextends: gru.yaml\n" + settings);
  }

  static double get_top1(const std::string& label, const std::string& protocol) {
    return query_column(
               "SELECT value FROM results JOIN labels USING (run) WHERE metric = 'top1' AND label "
               "= '" +
               label + "' AND protocol = '" + protocol + "'")
        .at(0);
  }
};

TEST_F(Protocols, ScoresMatchConfusionMatrixAndCostsAreRecorded) {
  write_gru_experiment("train: {epochs: 1}\nevaluate: [classifier]");
  expect_success({"run", "e.yaml"});
  const Json scores = query_column("SELECT value FROM results ORDER BY metric");
  EXPECT_NEAR(scores[0], query_column("SELECT avg(top1) FROM classes")[0], 1e-9);
  EXPECT_NEAR(scores[1],
              query_column(
                  "SELECT 100.0 * sum(clips * (class = predicted)) / sum(clips) FROM confusion")[0],
              1e-9);
  EXPECT_EQ(scores[2], 100) << "top-5 accuracy is 100% with four classes";
  EXPECT_EQ(query_column("SELECT clips FROM classes"), Json({18, 18, 18, 18}));
  // The terms count the parameters of the batch norm, the bidirectional three-gate GRU and the
  // classifier.
  EXPECT_EQ(query_column("SELECT value FROM costs WHERE metric = 'parameters'"),
            Json({2 * 120 + 2 * 3 * 16 * (120 + 16 + 2) + 4 * 33}));
  EXPECT_EQ(query_column("SELECT value FROM costs WHERE metric = 'multiply_adds'"),
            Json({10 * 2 * 3 * 16 * (120 + 16) + 4 * 32}));
  EXPECT_EQ(
      query_column("SELECT count(*) FROM costs WHERE metric = 'clips_per_second' AND value > 0"),
      Json({2}));
}

TEST_F(Protocols, FineTuningLearnsAndScoresLowerWithFewerLabels) {
  write_gru_experiment(R"(
train: {objective: global_local, partitions: [], epochs: 0}
evaluate: [{use: finetune, epochs: 8, batch: 4}]
matrix: {evaluate.finetune.labels: [1, 0.01]}
)");
  EXPECT_THAT(run_skelbench({"run", "e.yaml"}).err, HasSubstr("3 of 3 stages"));
  EXPECT_GT(get_top1("1", "finetune"), 70);
  EXPECT_LT(get_top1("0.01", "finetune"), get_top1("1", "finetune") - 10);
}

TEST_F(Protocols, CrossViewScoreImprovesWithMultiViewTraining) {
  write_gru_experiment(R"(
train: {objective: global_local, partitions: []}
evaluate: [cross_view]
matrix: {train.epochs: [0, 30]}
)");
  expect_success({"run", "e.yaml"});
  EXPECT_GT(get_top1("30", "cross_view"), get_top1("0", "cross_view") + 20);
}

TEST_F(Protocols, CorruptionLowersScoreAndCellsShareTrainingStage) {
  write_gru_experiment(R"(
evaluate: [classifier]
matrix:
  corruption:
    none: {}
    identity: {corrupt: [{use: view_rotation, degrees: [0, 0, 0]}]}
    heavy: {corrupt: [{use: node_perturbation, deviation: 2}]}
)");
  EXPECT_THAT(run_skelbench({"run", "e.yaml"}).err, HasSubstr("4 of 4 stages"));
  EXPECT_EQ(get_top1("identity", "classifier"), get_top1("none", "classifier"));
  EXPECT_LT(get_top1("heavy", "classifier"), get_top1("none", "classifier") - 25);
}

TEST_F(Protocols, TransferScoresOtherDatasetAndRejectsInvalidSettings) {
  write_gru_experiment(
      "evaluate: [linear]\ntransfer: {format: {use: synthetic, classes: 6, subjects: 3, seed: 5}, "
      "split: xsub}");
  expect_success({"run", "e.yaml"});
  EXPECT_EQ(query_column("SELECT clips FROM classes"), Json({6, 6, 6, 6, 6, 6}));
  EXPECT_GT(query_column("SELECT value FROM results WHERE metric = 'top1'")[0], 35)
      << "random guessing scores 17%";
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--set", "transfer.format.body=ntu"}),
              HasSubstr("has 25 joints"));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--set", "evaluate=[classifier]"}),
              HasSubstr("does not know the transfer data's classes"));
  EXPECT_THAT(
      expect_rejection({"run", "e.yaml", "--set",
                        "transfer={format: {classes: 4, subjects: 9, seed: 0}, split: xview}"}),
      HasSubstr("the training split has 48 test clips of the transfer data"));
}

TEST_F(Protocols, EnsembleScoreUsesMemberWeights) {
  write_gru_experiment(R"(
evaluate: [classifier]
matrix:
  data.stream: [joint, bone]
  train.epochs: [0, 8]
ensembles:
  train.epochs:
    trained: {0: 1e-9, 8: 1}
    untrained: {0: 1, 8: 1e-9}
  data.stream:
    both: [joint, bone]
)");
  const Json rows = Json::parse(expect_success({"run", "e.yaml", "--format", "json"}));
  std::map<std::string, double> scores;
  for (const Json& row : rows)
    scores[row["data.stream"].get<std::string>() + " " + row["train.epochs"].get<std::string>()] =
        row["mean"];
  ASSERT_EQ(scores.size(), 12);
  for (const std::string stream : {"joint ", "bone ", "both "}) {
    EXPECT_EQ(scores[stream + "trained"], scores[stream + "8"]);
    EXPECT_EQ(scores[stream + "untrained"], scores[stream + "0"]);
    EXPECT_GT(scores[stream + "8"], scores[stream + "0"] + 20);
  }
  EXPECT_THAT(
      expect_rejection({"run", "e.yaml", "--set", "ensembles={data.stream: {x: [joint, bones]}}"}),
      HasSubstr("did you mean \"bone\""));
}

class Encoders : public Workspace, public testing::WithParamInterface<const char*> {};

TEST_P(Encoders, TrainWithEachViewSelectorAndObjective) {
  write_experiment(std::string("model: {encoder: {use: ") + GetParam() + ", width: 6}}" + R"(
data: {format: {classes: 2, subjects: 2, pairs: 0.5}, frames: 9}
train: {epochs: 1, batch: 2, partitions: [{use: temporal, parts: 2}]}
evaluate: []
matrix:
  model.view_selector: [none, sap, fixed_anchors, view_adaptive, invariants]
  train.objective: [global_local, supervised, {use: moco, queue: 8}, predict_cluster]
)");
  expect_success({"run", "e.yaml"});
  EXPECT_EQ(query_column("SELECT count(*) FROM metrics WHERE name = 'loss' AND value > 0"),
            Json({20}));
}

INSTANTIATE_TEST_SUITE_P(, Encoders,
                         testing::Values("shift_gcn", "st_gcn", "agcn", "ms_g3d", "ctr_gcn",
                                         "stgcn_pp", "resnet", "gru", "filter_bank"),
                         [](const auto& info) { return info.param; });

TEST_F(Protocols, ParameterFreeEncoderLearnsFromDataStatistics) {
  write_experiment(R"(
data: {format: {subjects: 6}}
model: {view_selector: invariants, encoder: {use: covariance, components: 16}}
train: {objective: {head: identity}, partitions: [], combiner: linear, precision: bf16}
evaluate: [{use: ridge, calibrate: true}]
)");
  expect_success({"run", "e.yaml"});
  EXPECT_GT(query_column("SELECT value FROM results WHERE metric = 'top1'").at(0), 80);
  // sample.msgpack stores only the leading principal components of the 435 features.
  const std::string key = query_column("SELECT key FROM stages WHERE stage = 'ridge'").at(0);
  const Json sample =
      Json::from_msgpack(read_file("results/runs/stages/" + key + "/sample.msgpack"));
  const std::vector<std::vector<double>> points = sample["features"];
  EXPECT_LE(points[0].size(), 256);
  size_t same_class_neighbor_count = 0;
  for (const std::vector<double>& point : points) {
    const auto nearest = std::ranges::max_element(points, {}, [&](const auto& other) {
      return &other == &point ? 0
                              : std::inner_product(point.begin(), point.end(), other.begin(), 0.0);
    });
    if (sample["labels"][nearest - points.begin()] == sample["labels"][&point - points.data()])
      ++same_class_neighbor_count;
  }
  EXPECT_GT(same_class_neighbor_count, 0.8 * points.size());
}

TEST_F(Protocols, SpatialPartitionerRejectsEncoderWithoutJointAxis) {
  write_gru_experiment("train: {objective: global_local, partitions: [spatial]}");
  EXPECT_THAT(expect_rejection({"run", "e.yaml"}), HasSubstr("partitioner spatial: "));
}

TEST_F(Protocols, WeightsCannotBeScoredOnTheirTrainingClips) {
  write_experiment("");
  expect_success({"run", "e.yaml"});
  const auto make_command = [](const std::string& experiment, const Strings& settings) {
    const std::string run =
        query_column("SELECT run FROM runs WHERE experiment = '" + experiment + "'")[0];
    Strings arguments{"run",   "e.yaml",
                      "--set", "train.epochs=0",
                      "--set", "model.weights=" + run,
                      "--set", "name=after_" + experiment};
    for (const std::string& setting : settings)
      arguments.insert(arguments.end(), {"--set", setting});
    return arguments;
  };
  EXPECT_THAT(expect_success(make_command("e", {})), Not(HasSubstr("inflates")));
  for (const char* source : {"e", "after_e"}) {
    EXPECT_THAT(expect_rejection(make_command(source, {"data.split={use: xview, test: [1]}"})),
                HasSubstr("were trained on 12 clips that would be scored"));
    EXPECT_THAT(expect_rejection(make_command(source, {"data.validation=0.3"})),
                HasSubstr("were trained on 8 clips"));
  }
  EXPECT_THAT(
      expect_success(make_command("e", {"data.validation=0.3", "data.keep_duplicates=true"})),
      HasSubstr("inflates"));
}

TEST_F(Protocols, FoldsRequireValidationFractionAndHoldOutEachSubjectOnce) {
  write_experiment("matrix: {data.fold: [1, 2]}");
  EXPECT_THAT(expect_rejection({"run", "e.yaml"}), HasSubstr("requires data.validation > 0"));
  expect_success({"run", "e.yaml", "--set", "data.validation=0.3", "--set",
                  "data.format.subjects=10", "--set", "train.epochs=0", "--set",
                  "matrix.data.fold=[1, 2, 3]"});
  EXPECT_EQ(
      query_column("SELECT sum(clips) / 8 FROM classes JOIN labels USING (run) GROUP BY label"),
      Json({3, 3, 4}));
}

}  // namespace
}  // namespace skelbench
