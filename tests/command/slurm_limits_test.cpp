// Slurm submission limits, multiple clusters and tasks that never start, tested with mock_slurm.
#include <fmt/format.h>

#include <csignal>

#include "base/text.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

class MockSlurm : public Workspace {
 protected:
  MockSlurm() {
    write_file("mock/limits", "");
    for (const char* name : {"sbatch", "squeue", "scontrol", "sacctmgr"})
      fs::create_symlink(get_source_directory() / "tests/command/mock_slurm",
                         fs::path("mock") / name);
    const std::string directory = fs::absolute("mock");
    ::setenv("MOCK_SLURM", directory.c_str(), 1);
    ::setenv("PATH", (directory + ":" + original_path_).c_str(), 1);
    write_grid("");
  }
  ~MockSlurm() override { ::setenv("PATH", original_path_.c_str(), 1); }

  /// Writes a grid with six training runs and three ensemble runs.
  static void write_grid(const std::string& slurm_settings) {
    write_experiment(fmt::format(R"(slurm: {{{}}}
train: {{epochs: 0}}
seeds: [0, 1, 2]
matrix: {{data.stream: [joint, bone]}}
ensembles: {{data.stream: {{both: [joint, bone]}}}}
)",
                                 slurm_settings));
  }

  static std::string submit_grid() { return expect_success({"run", "e.yaml", "--slurm"}); }

  static void run_queued_tasks() {
    const CommandOutput output = run_shell(R"(while read -r job index _; do
  SLURM_ARRAY_TASK_ID=$index sh "mock/job.$job" </dev/null
done <mock/queue.home
: >mock/queue.home)");
    EXPECT_EQ(output.status, 0) << output.err;
  }

  static size_t count_tasks(const std::string& cluster = "home") {
    return std::ranges::count(read_file("mock/queue." + cluster), '\n');
  }

  static Json count_runs_by_status() {
    Json counts;
    for (const Json& row : query("SELECT status, count(*) AS n FROM runs GROUP BY status"))
      counts[row["status"].get<std::string>()] = row["n"];
    return counts;
  }

  const std::string original_path_ = std::getenv("PATH");
};

TEST_F(MockSlurm, ArraysFitMaxArraySize) {
  write_file("mock/limits", "max_array_size=4");
  EXPECT_EQ(submit_grid(),
            "Submitted job 1: 4 tasks.\nSubmitted job 2: 2 tasks.\n"
            "Submitted job 3: 3 tasks, after job 1, 2.\n");
}

TEST_F(MockSlurm, TasksArePackedToFitMaxSubmitJobs) {
  for (const std::string limit : {"association_limit", "qos_limit"}) {
    fs::remove_all("results");
    write_file("mock/limits", fmt::format("max_submit_jobs=5 {}=5", limit));
    write_file("mock/queue.home", "999 N/A None\n");
    submit_grid();
    EXPECT_EQ(count_tasks(), 5) << limit;
  }
  EXPECT_THAT(submit_grid(), testing::MatchesRegex("Already in the queue[^\n]*\n"));
  run_shell("sed -i /^999/d mock/queue.home");
  run_queued_tasks();
  EXPECT_EQ(count_runs_by_status(), Json({{"done", 9}}));
}

TEST_F(MockSlurm, SubmitLimitReportedOnlyBySbatchIsRespected) {
  write_file("mock/limits", "max_submit_jobs=4");
  submit_grid();
  run_queued_tasks();
  EXPECT_EQ(count_runs_by_status(), Json({{"done", 9}}));
}

TEST_F(MockSlurm, UnsubmittedRunsAreMarkedInterrupted) {
  write_file("mock/limits", "max_submit_jobs=0");
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--slurm"}),
              HasSubstr("once some of your jobs have ended"));
  EXPECT_EQ(count_runs_by_status(), Json({{"interrupted", 9}}));
  write_file("mock/limits", "");
  submit_grid();
  EXPECT_EQ(count_runs_by_status(), Json({{"queued", 9}}));
}

TEST_F(MockSlurm, JobsAreTrackedOnTheClusterThatAcceptedThem) {
  write_grid("options: [-M, 'east,west']");
  EXPECT_EQ(submit_grid(),
            "Submitted job 1 on east: 6 tasks.\nSubmitted job 2 on east: 3 tasks, after job 1.\n");
  EXPECT_EQ(submit_grid(), "Already in the queue: job 1, 2.\n");
  EXPECT_EQ(count_runs_by_status(), Json({{"queued", 9}}));

  run_shell("sed -i /^2/d mock/queue.east");
  write_grid("options: [--clusters=west]");
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--slurm"}),
              HasSubstr("job 1 on the cluster \"east\""));

  write_file("mock/limits", "unreachable=east");
  EXPECT_THAT(expect_rejection({"run", "e.yaml", "--slurm"}),
              HasSubstr("cannot tell whether job 1"));
  EXPECT_EQ(count_runs_by_status(), Json({{"queued", 6}, {"interrupted", 3}}));
}

TEST_F(MockSlurm, TaskRequeuesOnItsOwnCluster) {
  write_experiment("slurm: {options: [--clusters=east]}\ntrain: {epochs: 100000}");
  submit_grid();
  ::setenv("SLURM_CLUSTER_NAME", "east", 1);
  reproc::process task;
  ASSERT_FALSE(task.start(
      Strings{"env", "SLURM_ARRAY_JOB_ID=1", "SLURM_ARRAY_TASK_ID=0", "sh", "mock/job.1"}));
  wait_until([] { return count_runs_by_status().contains("running"); });
  ::kill(task.pid().first, SIGUSR1);
  EXPECT_EQ(task.wait(reproc::infinite).first, 1);
  ::unsetenv("SLURM_CLUSTER_NAME");
  EXPECT_THAT(read_file("mock/calls"), HasSubstr("scontrol --clusters=east requeue 1_0\n"));
}

TEST_F(MockSlurm, TimeLimitMustExceedWarningTime) {
  for (const char* slurm_settings : {"time: 2", "time: '1:59'", "time: '0:02:00'", "time: '0-0:1'",
                                     "time: 0-1, warning: 3600", "time: 60, options: [-t, 1]"}) {
    write_grid(slurm_settings);
    EXPECT_THAT(expect_rejection({"run", "e.yaml", "--slurm"}),
                testing::ContainsRegex("e.yaml:3:15: the time limit .* slurm.warning is"));
  }
  EXPECT_FALSE(fs::exists("results"));
  for (const char* slurm_settings : {"time: 3", "time: '2:01'", "time: 0-1", "time: 0",
                                     "time: UNLIMITED", "time: 1, warning: 20"}) {
    write_grid(slurm_settings);
    expect_success({"run", "e.yaml", "--slurm", "--dry-run"});
  }
}

TEST_F(MockSlurm, CancelledTasksAreInterruptedUntilResubmitted) {
  submit_grid();
  run_shell("sed -i '/^1 0 /d' mock/queue.home");
  // Two runs are interrupted: the cancelled one, and the ensemble that depends on it.
  EXPECT_THAT(expect_success({"table", "e"}),
              testing::ContainsRegex("joint +1 interrupted, 2 queued"));
  EXPECT_EQ(count_runs_by_status(), Json({{"queued", 7}, {"interrupted", 2}}));
  EXPECT_THAT(expect_success({"status", "e"}), HasSubstr("Slurm task 1_0 was cancelled"));

  write_file("mock/queue.home", "");
  expect_success({"collect", "results", "--results", "copy"});
  EXPECT_THAT(expect_success({"status", "e", "--results", "copy"}), Not(HasSubstr("queued")));

  submit_grid();
  EXPECT_EQ(count_runs_by_status(), Json({{"queued", 9}}));
  run_queued_tasks();
  EXPECT_EQ(count_runs_by_status(), Json({{"done", 9}}));
  fs::remove("mock/calls");
  expect_success({"status"});
  EXPECT_FALSE(fs::exists("mock/calls")) << "Slurm is not called once its jobs have ended";
}

TEST_F(MockSlurm, UnstartableTasksAndTheirDependentsAreInterrupted) {
  submit_grid();
  run_shell("sed -i s/Priority/DependencyNeverSatisfied/ mock/queue.home");
  EXPECT_EQ(query_column("SELECT DISTINCT status FROM stages"), Json({"interrupted"}));
  EXPECT_THAT(expect_success({"status", "e"}),
              HasSubstr("job 1 cannot start (DependencyNeverSatisfied)"));
  EXPECT_EQ(submit_grid(), "Submitted job 3: 6 tasks.\nSubmitted job 4: 3 tasks, after job 3.\n");
}

}  // namespace
}  // namespace skelbench
