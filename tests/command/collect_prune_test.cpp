// Merging (`collect`), pruning and version compatibility of results directories.
#include "support/workspace.hpp"

namespace skelbench {
namespace {

using CollectAndPrune = Workspace;

TEST_F(CollectAndPrune, CollectMergesSeedsWithoutRerunning) {
  write_experiment("");
  expect_success({"run", "e.yaml", "--set", "seeds=[0, 1]"});
  expect_success({"run", "e.yaml", "--set", "seeds=[1, 2]", "--results", "source"});
  const Json source_snapshot = snapshot_results("source");
  EXPECT_THAT(run_skelbench({"collect", "source"}).err, HasSubstr("copied 1 plan and 2 stages"));
  EXPECT_THAT(run_skelbench({"collect", "source/runs", "results"}).err,
              HasSubstr("source/runs: copied 0 plans and 0 stages"));
  EXPECT_EQ(snapshot_results("source"), source_snapshot);

  fs::remove_all("source");
  expect_success({"run", "e.yaml", "--set", "seeds=[0, 1, 2]", "--results", "reference"});
  EXPECT_EQ(snapshot_results("results"), snapshot_results("reference"));
  EXPECT_THAT(expect_rejection({"collect", "cache"}), HasSubstr("cache: not a results directory"));
  write_file("reference/runs/plans/truncated.json", R"({"experiment": "e", "ce)");
  EXPECT_THAT(expect_rejection({"collect", "reference"}),
              HasSubstr("truncated.json: corrupt or truncated"));
  expect_success({"status"});
}

TEST_F(CollectAndPrune, RunsOfPartialGridsMergeIntoLatestPlan) {
  write_experiment("matrix: {data.stream: [joint, bone, bone_motion]}");
  expect_success({"run", "e.yaml", "--set", "data.stream=bone", "--results", "source"});
  expect_success({"run", "e.yaml", "--set", "data.stream=bone_motion"});
  expect_success({"run", "e.yaml", "--set", "data.stream=joint"});
  expect_success({"collect", "source"});
  EXPECT_EQ(expect_success({"table", "e"}),
            expect_success({"run", "e.yaml", "--results", "complete"}));
  EXPECT_EQ(expect_success({"prune"}), "There is nothing to free.\n");

  expect_success({"run", "e.yaml", "--set", "data.stream=joint", "--set", "train.epochs=1"});
  EXPECT_EQ(query_column("SELECT count(*) FROM runs WHERE current"), Json({1}));
}

TEST_F(CollectAndPrune, CollectReplacesInterruptedStageWithFinishedOne) {
  write_experiment("model: {view_selector: {use: faulty, fault: kill, after_steps: 4}}\n");
  expect_success({"run", "e.yaml", "--plugins", get_test_plugin_path(), "--results", "source"});
  write_file("kill_once", "");
  EXPECT_EQ(run_skelbench({"run", "e.yaml", "--plugins", get_test_plugin_path()}).status, 1);
  fs::copy("results", "broken", fs::copy_options::recursive);
  expect_success({"collect", "source", "broken"});
  EXPECT_EQ(snapshot_results("results"), snapshot_results("source"));
}

TEST_F(CollectAndPrune, PruneReportsSizeAndKeepsWeightsInUse) {
  write_experiment("");
  expect_success({"run", "e.yaml", "--set", "seeds=[0, 1]"});
  const std::string initial_run_id = query_column("SELECT run FROM runs WHERE seed = 1")[0];
  expect_success({"run", "e.yaml", "--set", "model.weights=" + initial_run_id});
  const Json initial_snapshot = snapshot_results("results");
  ASSERT_EQ(initial_snapshot[3].size(), 3);

  EXPECT_THAT(
      expect_success({"prune"}),
      testing::ContainsRegex("e +weights of earlier versions +1 +[0-9.]+ MB\n\nThis frees"));
  EXPECT_EQ(snapshot_results("results"), initial_snapshot);
  expect_success({"prune", "--yes"});
  EXPECT_EQ(snapshot_results("results")[3].size(), 2);
  expect_success({"prune", "--finished", "e", "--yes"});
  EXPECT_EQ(snapshot_results("results")[3].size(), 1);
  EXPECT_EQ(snapshot_results("results")[1], initial_snapshot[1]);

  expect_success({"run", "e.yaml", "--set", "model.weights=" + initial_run_id, "--set",
                  "evaluate=[knn, linear]"});
  const Json final_snapshot = snapshot_results("results");
  EXPECT_EQ(final_snapshot[3].size(), 2);
  for (const auto& [key, weights] : final_snapshot[3].items())
    EXPECT_EQ(weights, initial_snapshot[3][key]);
}

TEST_F(CollectAndPrune, OpensResultsOfVersion020) {
  const fs::path fixture_directory =
      get_source_directory() / "tests" / "fixtures" / "results-0.2.0";
  const std::string table = read_file(fixture_directory / "table.txt");
  for (const char* removed_entry : {"nothing", "results.db", "runs"}) {
    fs::remove_all("results");
    fs::copy(fixture_directory, "results", fs::copy_options::recursive);
    fs::remove_all(fs::path("results") / removed_entry);
    expect_success({"collect"});
    EXPECT_EQ(expect_success({"table", "kept", "--format", "csv"}), table)
        << "without " << removed_entry;
    EXPECT_EQ(query_column("SELECT count(*) FROM metrics WHERE stage = 'train' AND name = 'loss'"),
              Json({4}));
    expect_success({"report", "kept", "-o", "kept.html"});
  }
  fs::copy(fixture_directory, "complete", fs::copy_options::recursive);
  write_file(
      "clip.csv",
      "0,0,0" +
          std::string(
              R"(,1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9,1,2,3)") +
          "\n");
  EXPECT_THAT(expect_success({"predict", "--results", "complete", "--run",
                              query_column("SELECT run FROM runs")[0], "clip.csv"}),
              HasSubstr("clip"));
}

TEST_F(CollectAndPrune, DatabaseFromNewerVersionIsRejectedUnmodified) {
  write_experiment("");
  std::string bytes =
      read_file(get_source_directory() / "tests" / "fixtures" / "results-0.2.0" / "results.db");
  bytes[63] = 99;  // the least significant byte of SQLite's user_version
  write_file("results/results.db", bytes);
  for (const Strings& command :
       {Strings{"status"}, Strings{"run", "e.yaml"}, Strings{"collect"}, Strings{"prune", "--yes"}})
    EXPECT_THAT(expect_rejection(command), HasSubstr("written by a newer skelbench"));
  EXPECT_TRUE(read_file("results/results.db") == bytes);
  EXPECT_FALSE(fs::exists("results/runs/plans"));
}

}  // namespace
}  // namespace skelbench
