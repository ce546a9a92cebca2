// Backward compatibility with a results directory written by version 0.2.0. The fixture includes
// that version's table and predictions.
#include "support/workspace.hpp"

namespace skelbench {
namespace {

class BackwardCompatibility : public Workspace {
 protected:
  BackwardCompatibility() {
    fs::copy(get_source_directory() / "tests" / "fixtures" / "models-0.2.0", "results",
             fs::copy_options::recursive);
  }
};

TEST_F(BackwardCompatibility, MigratedAndRebuiltDatabasesHaveSameViews) {
  const auto read_views = [] {
    Json views;
    for (const std::string view : {"runs", "params", "labels", "results", "metrics", "classes",
                                   "confusion", "costs", "stages", "provenance"}) {
      views[view] = query("SELECT * FROM " + view + " ORDER BY 1, 2, 3");
      std::ranges::sort(views[view].get_ref<Json::array_t&>());
      EXPECT_FALSE(views[view].empty()) << view;
    }
    EXPECT_EQ(expect_success({"table", "encoders", "streams", "continued", "--format", "csv"}),
              read_file("results/table.txt"));
    return views;
  };
  const Json migrated_views = read_views();
  EXPECT_EQ(query_column("SELECT * FROM pragma_journal_mode"), Json({"delete"}));
  fs::remove("results/results.db");
  EXPECT_EQ(read_views(), migrated_views);
  expect_success({"report", "*", "-o", "all.html"});
}

TEST_F(BackwardCompatibility, PredictionsMatchVersion020) {
  const Json predictions = Json::parse(read_file("results/predictions.json"));
  ASSERT_EQ(predictions.size(), 11);
  for (const Json& expected : predictions) {
    const Json rows = Json::parse(
        expect_success({"predict", "--run", expected["run"], "--protocol", expected["protocol"],
                        "--top", "3", "--threads", "1", "results/clip.csv", "--format", "json"}));
    ASSERT_EQ(rows.size(), 3);
    for (size_t rank = 0; rank < rows.size(); ++rank) {
      EXPECT_EQ(rows[rank]["name"], expected["rows"][rank]["name"]) << expected;
      EXPECT_NEAR(rows[rank]["score"], expected["rows"][rank]["score"], 1e-4) << expected;
    }
  }
}

TEST_F(BackwardCompatibility, ScoringRequiresKnownTrainingClips) {
  const std::string continued_run_id =
      query_column("SELECT run FROM runs WHERE experiment = 'continued'")[0];
  const auto plan_scoring_run = [&](const std::string& setting) {
    return run_skelbench({"run", "results/encoders.yaml", "--set", "model=sap", "--set",
                          "train.epochs=0", "--set", "model.weights=" + continued_run_id, "--set",
                          setting, "--dry-run"});
  };
  EXPECT_EQ(plan_scoring_run("data.split=xsub").status, 0);
  EXPECT_THAT(plan_scoring_run("data.split.test=[1]").err, HasSubstr("trained on 9 clips"));

  const std::string parent_stage_key = query_column(
      "SELECT key FROM stages JOIN runs USING (run) JOIN labels USING (run) "
      "WHERE experiment = 'encoders' AND label = 'sap' AND stage = 'train'")[0];
  write_file("results/runs/stages/" + parent_stage_key + "/stage.json", "{");
  EXPECT_THAT(plan_scoring_run("data.split=xsub").err, HasSubstr("cannot be determined"));
  EXPECT_EQ(plan_scoring_run("data.keep_duplicates=true").status, 0);
}

TEST_F(BackwardCompatibility, CorruptLogWithoutChecksumIsDetected) {
  const std::string key = query_column(
      "SELECT key FROM stages JOIN runs USING (run) WHERE experiment = 'continued' AND stage = "
      "'classifier'")[0];
  const fs::path log = "results/runs/stages/" + key + "/events.jsonl";
  std::string text = read_file(log);
  text[text.find(R"({"event":"results")")] = '\0';
  write_file(log, text);
  EXPECT_THAT(expect_success({"table", "continued"}), HasSubstr("1 interrupted"));
}

}  // namespace
}  // namespace skelbench
