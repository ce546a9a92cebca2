#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "base/random.hpp"
#include "base/text.hpp"
#include "support/workspace.hpp"

namespace skelbench {
namespace {

using namespace std::chrono_literals;

class Recovery : public Workspace {
 protected:
  /// Writes an experiment that uses dropout, augmentation, MoCo and weight averaging, to cover the
  /// random streams and the training state that a checkpoint must restore.
  static void write_grid(int epochs, const std::string& extra_settings = "") {
    write_experiment(fmt::format(R"(
model: {{encoder: {{use: st_gcn, width: 4, dropout: 0.3}}}}
train:
  objective: {{use: moco, queue: 32, momentum: 0.9, hidden: 16, output: 16}}
  augment: [crop_resize, view_rotation, joint_masking]
  optimizer: adamw
  average: 0.9
  epochs: {}
{})",
                                 epochs, extra_settings));
  }

  static std::vector<fs::path> find_stage_files(const std::string& name,
                                                const fs::path& results = "results") {
    std::vector<fs::path> files;
    std::error_code ignored_error;
    for (const fs::path& stage :
         fs::directory_iterator(results / "runs" / "stages", ignored_error)) {
      if (fs::exists(stage / name)) files.push_back(stage / name);
    }
    return files;
  }

  /// Returns the process ids of the workers that are running a stage in this test's directory.
  static std::vector<pid_t> find_worker_pids() {
    std::vector<pid_t> pids;
    for (const fs::path& process : fs::directory_iterator("/proc")) {
      std::error_code ignored_error;
      std::string command_line;
      if (fs::read_symlink(process / "cwd", ignored_error) != fs::current_path()) continue;
      std::getline(std::ifstream(process / "cmdline"), command_line);
      if (command_line.contains("runs/stages/")) pids.push_back(std::stoi(process.filename()));
    }
    return pids;
  }

  /// Runs until the first epoch has been logged, then sends SIGINT.
  static void interrupt_run() {
    reproc::process runner = start_skelbench({"run", "e.yaml"});
    wait_until([] {
      const auto logs = find_stage_files("events.jsonl");
      return !logs.empty() && read_file(logs[0]).contains("metrics");
    });
    ::kill(runner.pid().first, SIGINT);
    EXPECT_EQ(runner.wait(reproc::infinite).first, 130);
  }

  static void expect_same_as_uninterrupted_run(const Strings& options = {}) {
    Strings reference_command{"run", "e.yaml", "--results", "reference"};
    reference_command.insert(reference_command.end(), options.begin(), options.end());
    expect_success(reference_command);
    EXPECT_TRUE(snapshot_results("results") == snapshot_results("reference"));
    EXPECT_EQ(query_column("PRAGMA integrity_check"), Json({"ok"}));
  }
};

TEST_F(Recovery, RandomSigkillsDoNotChangeResults) {
  write_grid(200, "seeds: [0, 1, 2, 3]\nevaluate: [linear, {use: finetune, epochs: 20}]");
  const Strings command{"run", "e.yaml", "-j", "2", "--checkpoint-every", "0.03"};
  Random random(Seed(0));
  reproc::process runner = start_skelbench(command);
  for (int kill_count = 0; kill_count < 20;) {
    std::this_thread::sleep_for(random.uniform(0, 700) * 1ms);
    if (const auto [status, wait_error] = runner.wait(0ms); !wait_error) {
      ASSERT_EQ(status, 1) << "the grid ended after " << kill_count << " kills; make it longer\n"
                           << read_file("background.out");
      runner = start_skelbench(command);
    } else if (const std::vector<pid_t> worker_pids = find_worker_pids();
               !worker_pids.empty() && random.uniform() < 0.5) {
      kill_count +=
          ::kill(worker_pids[random.permutation(worker_pids.size())[0]], SIGKILL) == 0 ? 1 : 0;
    } else {
      runner.stop({{reproc::stop::kill, reproc::infinite}});
      ++kill_count;
      wait_until([] { return find_worker_pids().empty(); });
      EXPECT_THAT(run_skelbench({"query", "SELECT status FROM runs"}).out,
                  Not(HasSubstr("running")));
      runner = start_skelbench(command);
    }
  }
  runner.wait(reproc::infinite);
  expect_success(command);
  EXPECT_EQ(expect_success({"prune"}), "There is nothing to free.\n");
  expect_same_as_uninterrupted_run({"-j", "2"});
}

TEST_F(Recovery, SigintSavesCheckpointAndRunResumes) {
  write_grid(100);
  interrupt_run();
  EXPECT_THAT(query_column("SELECT status || ': ' || message FROM runs")[0],
              HasSubstr("interrupted: stopped on request after step"));
  const int logged_epoch_count =
      query_column("SELECT count(*) FROM metrics WHERE name = 'loss'")[0];
  expect_success({"run", "e.yaml"});
  const std::string log =
      read_file(find_stage_files("weights.safetensors").at(0).parent_path() / "events.jsonl");
  EXPECT_GT(logged_epoch_count, 0);
  EXPECT_EQ(log.find("\"step\":1,"), log.rfind("\"step\":1,"))
      << "the first epoch was trained twice";
  expect_same_as_uninterrupted_run();
}

TEST_F(Recovery, RecoversFromTruncatedCheckpointAndPartialLogLine) {
  write_grid(100);
  interrupt_run();
  const fs::path checkpoint = find_stage_files("checkpoint.safetensors").at(0);
  fs::resize_file(checkpoint, fs::file_size(checkpoint) / 2);
  File(checkpoint.parent_path() / "events.jsonl", O_WRONLY | O_APPEND)
      .write(R"({"event":"metrics","step":1,"values":{"lo)");
  expect_success({"run", "e.yaml"});
  expect_same_as_uninterrupted_run();
}

TEST_F(Recovery, FullDiskStopsGridAndRerunCompletesIt) {
  if (run_shell("unshare -rm mount -t tmpfs none /mnt").status != 0)
    GTEST_SKIP() << "needs user namespaces";
  write_grid(4);
  // The tmpfs grows on each iteration, so ENOSPC occurs at many different points of the run.
  write_file("fill.sh", R"(
mkdir disk && mount -t tmpfs -o size=4k none disk
for size in 4 48 $(seq 120 60 4000); do
  mount -o remount,size=${size}k disk
  status=0
  "$1" run e.yaml --threads 1 --checkpoint-every 0.02 --results disk/results >/dev/null || status=$?
  echo -n $status
  [ $status != 0 ] || break
done
cp -r disk/results results
)");
  const CommandOutput output =
      run_shell("unshare -rm sh -e fill.sh " +
                quote_shell_argument(get_install_directory() / "bin" / "skelbench"));
  EXPECT_THAT(output.out, testing::MatchesRegex("1111+0")) << output.err;
  EXPECT_THAT(output.err, HasSubstr("No space left on device"));
  expect_same_as_uninterrupted_run();
}

TEST_F(Recovery, StartingWorkerExitsWhenRunnerIsKilled) {
  write_grid(100000);
  reproc::process runner = start_skelbench({"run", "e.yaml"});
  wait_until([] { return !find_worker_pids().empty(); });
  runner.stop({{reproc::stop::kill, reproc::infinite}});
  wait_until([] { return find_worker_pids().empty(); });
  EXPECT_EQ(query_column("SELECT status FROM runs"), Json({"interrupted"}));
}

TEST_F(Recovery, ConcurrentRunnersAndReaderRunEachStageOnce) {
  write_grid(2, "matrix: {train.batch: [3, 4]}\nseeds: [0, 1, 2, 3]");
  expect_success({"run", "e.yaml", "--results", "reference"});
  std::vector<reproc::process> runners;
  runners.reserve(8);
  for (int i = 0; i < 8; ++i)
    runners.push_back(start_skelbench({"run", "e.yaml", "-j", i % 2 == 0 ? "1" : "3", "--set",
                                       i % 3 == 0 ? "seeds=[0, 1, 2, 3]" : "seeds=[3, 2, 1, 0]"}));
  wait_until([] { return !find_stage_files("events.jsonl").empty(); });
  for (reproc::process& runner : runners) {
    while (runner.wait(20ms).second) expect_success({"table", "e"});
    EXPECT_EQ(runner.wait(0ms).first, 0) << read_file("background.out");
  }
  for (const fs::path& file : find_stage_files("events.jsonl"))
    EXPECT_EQ(read_file(file).find("\"start\""), read_file(file).rfind("\"start\""))
        << file << " ran twice";
  expect_same_as_uninterrupted_run();
}

TEST_F(Recovery, EditingYamlDoesNotAffectRunningGrid) {
  write_grid(2, "seeds: [0, 1]");
  reproc::process runner = start_skelbench({"run", "e.yaml"});
  wait_until([] { return !find_worker_pids().empty(); });
  write_grid(3, "seeds: [5]");
  EXPECT_EQ(runner.wait(reproc::infinite).first, 0);
  write_grid(2, "seeds: [0, 1]");
  expect_same_as_uninterrupted_run();
}

TEST_F(Recovery, FailFastStartsNoStageAfterFailure) {
  write_experiment("matrix: {model.view_selector: [{use: faulty, fault: throw}, none]}");
  EXPECT_EQ(
      run_skelbench({"run", "e.yaml", "--plugins", get_test_plugin_path(), "--fail-fast"}).status,
      1);
  EXPECT_EQ(query_column("SELECT status FROM runs ORDER BY 1"), Json({"failed", "queued"}));
}

}  // namespace
}  // namespace skelbench
