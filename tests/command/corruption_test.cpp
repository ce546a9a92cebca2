// Results directories that are corrupt, read-only or locked.
#include <SQLiteCpp/SQLiteCpp.h>

#include "base/text.hpp"
#include "small_project.hpp"

namespace skelbench {
namespace {

class Corruption : public SmallProject {
 protected:
  /// Flips the lowest bit of the byte that is `offset` bytes after the start of the first
  /// occurrence of `marker` in `file`.
  static void flip_bit(const fs::path& file, const std::string& marker, size_t offset) {
    std::string bytes = read_file(file);
    bytes.at(bytes.find(marker) + offset) ^= 1;
    write_file(file, bytes);
  }
};

TEST_F(Corruption, CorruptEventLogIsReportedAndStageReruns) {
  const std::string table = run({"seeds=[0, 1]"}).out;
  const Json expected = snapshot_results("results");
  // The first case makes a line invalid JSON. The others change one digit of a score or a loss.
  for (const auto& [stage, marker, offset] : {std::tuple("classifier", R"({"event":"results")", 0),
                                              {"classifier", R"("top1":)", 7},
                                              {"train", R"("loss":)", 10}}) {
    flip_bit(get_stage_directory(stage) / "events.jsonl", marker, offset);
    if (offset == 0) fs::remove("results/results.db");
    EXPECT_THAT(expect_success({"status", "e"}), HasSubstr("its events.jsonl is corrupt"))
        << marker;
    EXPECT_EQ(run({"seeds=[0, 1]"}).out, table);
    EXPECT_EQ(snapshot_results("results"), expected);
  }
  EXPECT_THAT(expect_success({"prune"}), HasSubstr("superseded files"));
}

TEST_F(Corruption, RerunRestoresMetricsOfTruncatedEventLog) {
  run();
  const Json expected = snapshot_results("results");
  const fs::path log = get_stage_directory("train") / "events.jsonl";
  fs::resize_file(log, read_file(log).find(R"({"event":"metrics","step":2)"));
  run();
  EXPECT_EQ(snapshot_results("results"), expected);
}

TEST_F(Corruption, CorruptWeightsAreRejectedAndRetrained) {
  run();
  const Json expected = snapshot_results("results");
  const fs::path weights = get_stage_directory("train") / "weights.safetensors";
  for (const bool should_truncate : {true, false}) {
    should_truncate ? fs::resize_file(weights, 500)
                    : flip_bit(weights, "", fs::file_size(weights) - 2);
    EXPECT_THAT(expect_rejection({"predict", "--run", get_run_id(), "manifest.csv"}),
                HasSubstr("weights.safetensors: missing or corrupt"));
    EXPECT_THAT(run({}, {"--dry-run"}).out, HasSubstr("its weights.safetensors is corrupt"));
    run();
    EXPECT_EQ(snapshot_results("results"), expected);
  }
}

TEST_F(Corruption, CorruptCopyOfWeightsIsRejected) {
  run();
  fs::copy(get_stage_directory("train") / "weights.safetensors", "copy.safetensors");
  flip_bit("copy.safetensors", "", fs::file_size("copy.safetensors") - 2);
  EXPECT_THAT(expect_rejection(make_run_command({"model.weights=./copy.safetensors"})),
              HasSubstr("its tensors do not match"));
}

TEST_F(Corruption, CollectRepairsStageFromPrunedCopyAndKeepsWeights) {
  run();
  const Json expected = snapshot_results("results");
  fs::copy("results", "copy", fs::copy_options::recursive);
  expect_success({"prune", "--finished", "e", "--yes", "--results", "copy"});
  write_file(get_stage_directory("train") / "stage.json", "{");
  expect_success({"collect", "copy"});
  EXPECT_EQ(snapshot_results("results"), expected);
  EXPECT_THAT(run().err, HasSubstr("0 of 2 stages"));
}

TEST_F(Corruption, MissingFineTunedWeightsErrorNamesStageDirectory) {
  run({"evaluate=[{use: finetune, epochs: 1}]"});
  const fs::path directory = get_stage_directory("finetune");
  fs::remove(directory / "weights.safetensors");
  EXPECT_THAT(expect_rejection(
                  {"predict", "--run", get_run_id(), "--protocol", "finetune", "manifest.csv"}),
              HasSubstr("delete " + directory.string()));
}

TEST_F(Corruption, CheckpointWithFlippedBitIsNotResumed) {
  const Strings command =
      make_run_command({"model.view_selector={use: faulty, fault: kill, after_steps: 8}"},
                       {"--plugins", get_test_plugin_path(), "--checkpoint-every", "0"});
  expect_success(command);
  fs::rename("results", "reference");
  write_file("kill_once", "");
  EXPECT_EQ(run_skelbench(command).status, 1);
  const fs::path checkpoint = get_stage_directory("train") / "checkpoint.safetensors";
  flip_bit(checkpoint, "", fs::file_size(checkpoint) * 3 / 4);
  expect_success(command);
  EXPECT_EQ(snapshot_results("results"), snapshot_results("reference"));
}

TEST_F(Corruption, CorruptDatabaseErrorSuggestsDeletingIt) {
  const std::string table = run().out;
  std::string bytes = read_file("results/results.db");
  std::fill(bytes.begin() + 2 * 4096L, bytes.end() - 4096L, '\0');
  write_file("results/results.db", bytes);
  for (const Strings& command :
       {Strings{"table", "e"}, Strings{"query", "SELECT * FROM runs"}, make_run_command({})})
    EXPECT_THAT(expect_rejection(command),
                testing::ContainsRegex("results/results.db: .*it can be deleted"));
  fs::remove("results/results.db");
  EXPECT_EQ(expect_success({"table", "e"}), table);
}

TEST_F(Corruption, CorruptJsonFilesAreRejected) {
  run();
  write_file("results/runs/same_builds.json", R"({"a": ")");
  EXPECT_THAT(expect_rejection(make_run_command({})), HasSubstr("same_builds.json: corrupt"));
  flip_bit(*fs::directory_iterator("results/runs/plans"), R"("train.epochs":)", 15);
  fs::remove("results/results.db");
  EXPECT_THAT(expect_rejection({"table", "e"}), HasSubstr(".json: corrupt or truncated"));
}

TEST_F(Corruption, ReadOnlyDirectoryOpensWithCurrentOldOrMissingDatabase) {
  if (run_shell("unshare -rm mount -t tmpfs none /mnt").status != 0)
    GTEST_SKIP() << "needs user namespaces";
  const auto run_read_only = [](const fs::path& directory, const std::string& arguments) {
    fs::create_directory("read only?");
    write_file("script.sh",
               "mount --bind " + quote_shell_argument(directory) +
                   " 'read only?'; mount -o remount,bind,ro 'read only?'\n" +
                   quote_shell_argument(get_install_directory() / "bin" / "skelbench") + " " +
                   arguments + " --results 'read only?'");
    const CommandOutput output = run_shell("unshare -rm sh -e script.sh");
    EXPECT_EQ(output.status, 0) << output.err;
    return output.out;
  };
  const std::string table = run().out,
                    predict_arguments = "predict manifest.csv --run " + get_run_id();
  EXPECT_EQ(run_read_only("results", "table e"), table);
  fs::remove("results/results.db");
  EXPECT_EQ(run_read_only("results", "table e"), table);
  EXPECT_THAT(run_read_only("results", predict_arguments), HasSubstr("clap_s1_r0_v1"));

  const fs::path fixture_directory =
      get_source_directory() / "tests" / "fixtures" / "results-0.2.0";
  EXPECT_EQ(run_read_only(fixture_directory, "table kept --format csv"),
            read_file(fixture_directory / "table.txt"));
  EXPECT_EQ(
      run_read_only(fixture_directory, "query --format csv 'SELECT DISTINCT split FROM results'"),
      "split\ntest\n");
}

TEST_F(Corruption, DatabaseUsesRollbackJournalAndOpenCursorDoesNotBlockRun) {
  run();
  SQLite::Database reader("results/results.db");
  EXPECT_EQ(reader.execAndGet("PRAGMA journal_mode").getString(), "delete");
  SQLite::Statement cursor(reader, "SELECT * FROM metrics");
  ASSERT_TRUE(cursor.executeStep());
  EXPECT_EQ(run({"seeds=[0, 1]"}).out, run({"seeds=[0, 1]"}, {"--results", "fresh"}).out);
  cursor.reset();
  EXPECT_EQ(snapshot_results("results"), snapshot_results("fresh"));
}

}  // namespace
}  // namespace skelbench
