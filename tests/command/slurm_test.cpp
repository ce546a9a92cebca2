#include "base/text.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

class Slurm : public Workspace {
 protected:
  void SetUp() override {
    if (std::getenv("SKELBENCH_TEST_SLURM") == nullptr)
      GTEST_SKIP() << "needs a private Slurm cluster; use tests/with_slurm";
  }
};

TEST_F(Slurm, GridWithRequeuedTaskMatchesLocalRun) {
  write_experiment(R"(
train: {epochs: 60}
slurm: {time: "10:00", at_once: 2, options: [--comment=$(touch x)]}
matrix:
  stream: {"'; touch x": {}, "a_b & 50%": {data.stream: bone}}
ensembles: {stream: {<script>: ["'; touch x", "a_b & 50%"]}}
)");
  const std::string name_setting = "name=\"'; touch x\\n#SBATCH --hold\"",
                    results = "a 'b' $(touch x) %j";
  const Strings submit_command{"run",        "e.yaml",    "--slurm", "--set",
                               name_setting, "--results", results};
  const std::string submit_output = expect_success(submit_command),
                    job_id = split(split(submit_output, ':')[0], ' ').back();
  EXPECT_THAT(submit_output, testing::ContainsRegex(
                                 "2 tasks.\nSubmitted job [0-9]+: 1 task, after job " + job_id));
  EXPECT_THAT(expect_success(submit_command), Not(HasSubstr("Submitted")));

  const auto files_contain = [&](const char* text, const char* file_pattern) {
    return run_shell("grep -qr " + quote_shell_argument(text) +
                     " --include=" + quote_shell_argument(file_pattern) + " .")
               .status == 0;
  };
  wait_until([&] { return files_contain("\"metrics\"", "events.jsonl"); });
  // Slurm sends SIGUSR1 before the time limit.
  ASSERT_EQ(run_shell("scancel --batch --signal=USR1 --state=running " + job_id).status, 0);
  wait_until([&] { return run_shell("squeue --noheader --user=$(id -u)").out.empty(); });
  EXPECT_TRUE(files_contain("stopped on request after step", "*.log"));
  EXPECT_FALSE(fs::exists(fs::path(results) / "results.db"))
      << "run --slurm and its tasks must not open the database";
  EXPECT_EQ(run_shell("find . -name x").out, "");

  EXPECT_EQ(expect_success({"table", "*", "--results", results}),
            expect_success({"run", "e.yaml", "--set", name_setting}));
  EXPECT_TRUE(snapshot_results(results) == snapshot_results("results"));
}

TEST_F(Slurm, ArraysFitMaxArraySizeAndCancelledTasksAreNotLeftQueued) {
  write_experiment("slurm: {options: [--hold]}\nseeds: [0, 1, 2, 3, 4, 5]");
  const std::string submit_output = expect_success({"run", "e.yaml", "--slurm"});
  EXPECT_THAT(submit_output, testing::ContainsRegex("4 tasks.\nSubmitted job [0-9]+: 2 tasks"));
  const std::string sql = "SELECT status FROM runs ORDER BY seed";
  EXPECT_EQ(query_column(sql), Json(Strings(6, "queued")));
  ASSERT_EQ(run_shell("scancel " + split(split(submit_output, ':')[0], ' ').back() + "_1").status,
            0);
  EXPECT_EQ(query_column(sql),
            Json({"queued", "interrupted", "queued", "queued", "queued", "queued"}));
  EXPECT_THAT(expect_success({"run", "e.yaml", "--slurm"}), HasSubstr(": 1 task."));
  EXPECT_EQ(query_column(sql), Json(Strings(6, "queued")));
  ASSERT_EQ(run_shell("scancel --name=e").status, 0);
  EXPECT_EQ(query_column(sql), Json(Strings(6, "interrupted")));
}

TEST_F(Slurm, DefaultPartitionTimeLimitMustExceedWarningTime) {
  write_experiment("slurm: {partition: short}");
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--slurm"}),
              HasSubstr("default time limit is 60 seconds and slurm.warning is 120"));
}

TEST_F(Slurm, InvalidResourcesAreRejectedBeforeWritingResults) {
  write_experiment("slurm: {partition: nowhere}");
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--slurm"}), HasSubstr("partition"));
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--slurm", "--set", "slurm.cpu=2"}),
              HasSubstr("did you mean \"cpus\""));
  EXPECT_FALSE(fs::exists("results"));
}

}  // namespace
}  // namespace skelbench
