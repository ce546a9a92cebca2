#include "support/workspace.hpp"

namespace skelbench {
namespace {

class RunCommand : public Workspace {
 protected:
  static CommandOutput run_with_test_plugins(const Strings& extra_arguments = {}) {
    Strings arguments{"run", "e.yaml", "--plugins", get_test_plugin_path()};
    arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
    return run_skelbench(arguments);
  }

  static std::string read_weights(const fs::path& results) {
    for (const fs::path& stage : fs::directory_iterator(results / "runs" / "stages")) {
      if (fs::exists(stage / "weights.safetensors"))
        return read_file(stage / "weights.safetensors");
    }
    ADD_FAILURE() << "no weights in " << results;
    return "";
  }
};

TEST_F(RunCommand, RecordsSettingsCurvesScoresAndProvenance) {
  write_experiment("seeds: [0, 1]\nmatrix:\n  train.combiner: [linear, uncertainty]\n");
  EXPECT_THAT(expect_success({"run", "e.yaml"}),
              testing::ContainsRegex("uncertainty +[0-9.]+ ± [0-9.]+ \\(n=2\\)"));

  EXPECT_EQ(query_column("SELECT status FROM runs WHERE experiment = 'e' AND seconds > 0"),
            Json(Strings(4, "done")));
  EXPECT_EQ(
      query_column("SELECT count(*) FROM params WHERE key = 'model.encoder.width' AND value = 4"),
      Json({4}));
  EXPECT_EQ(
      query_column("SELECT DISTINCT value FROM params WHERE key = 'train.objective.temperature'"),
      Json({0.07}));
  EXPECT_EQ(
      query_column("SELECT DISTINCT name FROM metrics ORDER BY 1"),
      Json({"loss", "loss.global", "loss.temporal", "lr", "weight.global", "weight.temporal"}));
  EXPECT_EQ(query_column("SELECT count(DISTINCT value) FROM metrics WHERE name = 'loss'"),
            Json({8}));
  EXPECT_EQ(query_column("SELECT count(*) FROM results WHERE protocol = 'knn' AND metric = 'top1'"),
            Json({4}));
  EXPECT_THAT(query_column("SELECT DISTINCT key FROM provenance").get<Strings>(),
              testing::IsSupersetOf(
                  {"skelbench", "libtorch", "device", "data.digest", "plugin.encoder.shift_gcn"}));
  EXPECT_EQ(Json::parse(expect_success({"status", "--format", "json"}))[0]["done"], 4);
  EXPECT_EQ(Json::parse(expect_success({"status", "e", "--format", "json"}))[3]["train.combiner"],
            "uncertainty");
}

TEST_F(RunCommand, FinishedStageIsNotRerun) {
  write_experiment("");
  const std::string table = expect_success({"run", "e.yaml"});
  const Json before = query("SELECT * FROM stages WHERE stage = 'train'");

  const CommandOutput second_output = run_skelbench({"run", "e.yaml"});
  EXPECT_THAT(second_output.err, HasSubstr("0 of 2 stages to run"));
  EXPECT_EQ(second_output.out, table);
  EXPECT_THAT(run_skelbench({"run", "e.yaml", "--set", "evaluate=[knn, linear]"}).err,
              HasSubstr("1 of 3 stages to run"));
  EXPECT_EQ(query("SELECT * FROM stages WHERE stage = 'train'"), before);
  EXPECT_EQ(query_column("SELECT DISTINCT protocol FROM results ORDER BY 1"),
            Json({"knn", "linear"}));
  EXPECT_THAT(run_skelbench({"run", "e.yaml", "--set", "name=other"}).err,
              HasSubstr("0 of 2 stages to run"));
  EXPECT_EQ(
      query_column("SELECT count(*) FROM results WHERE experiment = 'other' AND metric = 'top1'"),
      Json({1}));
}

TEST_F(RunCommand, DryRunWritesNothing) {
  write_experiment("matrix:\n  evaluate.knn.k: [1, 3]\n");
  const std::string dry_run_output = expect_success({"run", "e.yaml", "--dry-run"});
  EXPECT_THAT(dry_run_output, HasSubstr("run: new"));
  EXPECT_THAT(dry_run_output, HasSubstr("shared with"));
  EXPECT_FALSE(fs::exists("results"));
}

TEST_F(RunCommand, TableSeparatesExperimentVersions) {
  write_experiment("");
  expect_success({"run", "e.yaml"});
  expect_success({"run", "e.yaml", "--set", "train.epochs=0", "--set", "seeds=[0, 1]"});
  EXPECT_THAT(expect_success({"run", "e.yaml", "--set", "train.epochs=0", "--set", "seeds=[2]"}),
              HasSubstr("(n=3)"));
  const Json all_versions =
      Json::parse(expect_success({"table", "e", "--all", "--format", "json"}));
  ASSERT_EQ(all_versions.size(), 2);
  EXPECT_EQ(all_versions[0]["train.epochs"], "2");
  EXPECT_EQ(all_versions[0]["n"], 1);
  EXPECT_EQ(all_versions[1]["n"], 3);
}

TEST_F(RunCommand, WeightsAreDeterministicForSeed) {
  write_experiment("train: {augment: [temporal_subgraph, node_perturbation]}\nevaluate: []\n");
  expect_success({"run", "e.yaml", "--results", "a"});
  expect_success({"run", "e.yaml", "--results", "b"});
  expect_success({"run", "e.yaml", "--results", "c", "--set", "seeds=[1]"});
  EXPECT_TRUE(read_weights("a") == read_weights("b"));
  EXPECT_FALSE(read_weights("a") == read_weights("c"));
}

TEST_F(RunCommand, SupervisedTrainingLearns) {
  write_experiment(R"(
data: {format: {subjects: 9, repetitions: 2}, split: xsub}
model: {encoder: {width: 8, offset_gradient: exact}}
train: {objective: supervised, epochs: 20, batch: 16, optimizer: {use: adamw, lr: 0.01}}
evaluate: [classifier, linear, knn]
)");
  expect_success({"run", "e.yaml"});
  EXPECT_GT(query_column("SELECT min(value) FROM results WHERE metric = 'top1'")[0], 50)
      << "random guessing scores 25%";
}

TEST_F(RunCommand, BuiltInComponentsWorkTogether) {
  write_experiment(R"(
data: {format: {body: ntu, pairs: 0.5}, frames: 21, stream: bone}
model: {view_selector: sap}
train:
  views: 3
  objective: {head: identity}
  augment: [temporal_subgraph, node_dropping, node_perturbation, view_rotation, shear]
  partitions: [temporal, spatial]
)");
  expect_success({"run", "e.yaml"});
  EXPECT_EQ(query_column("SELECT count(*) FROM metrics WHERE name = 'loss.spatial' AND value > 0"),
            Json({2}));
}

TEST_F(RunCommand, FailedRunIsRecordedAndGridContinues) {
  write_experiment(R"(
matrix:
  model.view_selector:
    - {use: faulty, fault: crash}
    - {use: faulty, fault: throw}
    - {use: faulty, fault: shape}
    - {use: faulty, fault: nan}
    - none
)");
  const CommandOutput output = run_with_test_plugins();
  EXPECT_EQ(output.status, 1);
  EXPECT_THAT(output.out, testing::ContainsRegex("fault=crash\\) +1 failed"));
  EXPECT_THAT(output.out, testing::ContainsRegex("fault=nan\\) +1 diverged"));
  const Json runs = Json::parse(expect_success({"status", "e", "--format", "json"}));
  EXPECT_THAT(runs[0]["message"], HasSubstr("(Segmentation fault): in view_selector faulty"));
  EXPECT_EQ(runs[1]["message"], "view_selector faulty: injected fault");
  EXPECT_THAT(runs[2]["message"], HasSubstr("expected floats [8, 1, 20, 20, 3]"));
  EXPECT_EQ(runs[4]["status"], "done");

  const CommandOutput second_output = run_with_test_plugins();
  EXPECT_EQ(second_output.status, 1);
  EXPECT_THAT(second_output.err, HasSubstr("0 of 10 stages to run"));
  EXPECT_THAT(run_with_test_plugins({"--retry-failed", "--dry-run"}).err,
              HasSubstr("8 of 10 stages to run"));
}

TEST_F(RunCommand, LossWithFormPrintedDiverges) {
  write_experiment(
      "train: {epochs: 60, objective: {form: printed}, combiner: {form: printed}}\nseeds: [0, 1, "
      "2, 3, 4, 5]");
  EXPECT_EQ(run_skelbench({"run", "e.yaml"}).status, 1);
  EXPECT_EQ(query_column("SELECT DISTINCT status FROM runs"), Json({"diverged"}));
  EXPECT_EQ(query_column("SELECT value FROM results"), Json::array());
}

TEST_F(RunCommand, ExplodingWeightsWithFiniteLossAreMarkedDiverged) {
  write_experiment("train: {combiner: linear, optimizer: {lr: 1e5, weight_decay: 0}}\n");
  EXPECT_EQ(run_skelbench({"run", "e.yaml"}).status, 1);
  EXPECT_EQ(query_column("SELECT status FROM runs"), Json({"diverged"}));
}

TEST_F(RunCommand, RerunCompletesKilledRun) {
  write_experiment("model: {view_selector: {use: faulty, fault: kill, after_steps: 4}}\n");
  EXPECT_EQ(run_with_test_plugins({"--results", "reference"}).status, 0);
  write_file("kill_once", "");
  EXPECT_EQ(run_with_test_plugins().status, 1);
  EXPECT_EQ(query_column("SELECT status FROM runs"), Json({"interrupted"}));
  EXPECT_EQ(run_with_test_plugins().status, 0);
  EXPECT_TRUE(read_weights("results") == read_weights("reference"));
  EXPECT_EQ(query_column("SELECT step FROM metrics WHERE name = 'loss'"), Json({1, 2}));
}

TEST_F(RunCommand, DeletedDatabaseIsRebuiltFromRunDirectories) {
  write_experiment("");
  expect_success({"run", "e.yaml"});
  const std::string sql = "SELECT * FROM runs JOIN results USING (run) JOIN metrics USING (run)";
  const Json before = query(sql);
  for (const char* file : {"results.db", "results.db-wal", "results.db-shm"})
    fs::remove(fs::path("results") / file);
  EXPECT_EQ(query(sql), before);
}

TEST_F(RunCommand, QueryRejectsWriteStatements) {
  write_experiment("train: {epochs: 0}\nevaluate: []\n");
  expect_success({"run", "e.yaml"});
  for (const char* sql :
       {"DELETE FROM run_rows", "SELECT 1; DROP VIEW runs", "VACUUM INTO 'copy.db'",
        "ATTACH 'copy.db' AS other", "PRAGMA user_version = 9", "SELEKT"}) {
    expect_rejection({"query", sql});
  }
  EXPECT_FALSE(fs::exists("copy.db"));
  EXPECT_EQ(query_column("SELECT count(*) FROM runs"), Json({1}));
}

}  // namespace
}  // namespace skelbench
