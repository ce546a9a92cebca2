#include "runner/supervisor.hpp"

#include <fmt/format.h>

#include <csignal>
#include <list>
#include <map>
#include <set>
#include <thread>

#include "base/process.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "runner/slurm_queue.hpp"

namespace skelbench {
namespace {

using namespace std::chrono_literals;

/// The time that workers have to save a checkpoint after a stop request.
constexpr double kStopTimeoutSeconds = 25;

StageOutcome get_exit_outcome(const Worker& worker, int status) {
  if (status == kExitLogWriteFailed)
    return {StageStatus::kInterrupted, "the worker could not write to its directory"};
  for (const int signal : {SIGINT, SIGTERM, SIGKILL, SIGHUP, SIGUSR1}) {
    if (status == 128 + signal)
      return {StageStatus::kInterrupted, "the worker was killed, by request or for lack of memory"};
  }
  return {StageStatus::kFailed, "the worker " + worker.describe_exit(status)};
}

class Supervisor {
 public:
  Supervisor(const std::vector<Task>& tasks, const ResultsDirectory& results,
             const RunOptions& options, const SupervisorHooks& hooks)
      : results_(results), options_(options), hooks_(hooks), task_count_(tasks.size()) {
    for (const Task& task : tasks) {
      pending_tasks_.push_back(&task);
      unfinished_keys_.insert(task.key);
      ++pending_counts_by_name_[task.name];
    }
  }

  void run() {
    while (!unfinished_keys_.empty() && StopSignals::get_signal_count() == 0 &&
           !(options_.fail_fast && has_failed_)) {
      launch_ready_tasks();
      poll_workers();
      report_progress();
    }

    for (const ActiveStage& stage : active_stages_) stage.worker->request_stop();
    // A second Ctrl-C ends the wait for checkpoints.
    for (const Stopwatch stopwatch; !active_stages_.empty() &&
                                    stopwatch.get_elapsed_seconds() < kStopTimeoutSeconds &&
                                    StopSignals::get_signal_count() < 2;)
      poll_workers();
    for (ActiveStage& stage : active_stages_) {
      stage.worker.reset();
      finish_stage(stage, {StageStatus::kInterrupted, "stopped on request"});
    }
  }

 private:
  struct ActiveStage {
    const Task& task;
    StageDirectory directory;
    int gpu_index;
    StageLease lease;
    std::unique_ptr<Worker> worker;
    Stopwatch stopwatch;
  };

  void launch_ready_tasks() {
    const auto is_unfinished = [&](const std::string& key) {
      return unfinished_keys_.contains(key);
    };
    for (auto next = pending_tasks_.begin();
         next != pending_tasks_.end() && std::ssize(active_stages_) < options_.max_workers;) {
      if (std::ranges::none_of((*next)->parents, is_unfinished) && try_launch(**next)) {
        --pending_counts_by_name_[(*next)->name];
        next = pending_tasks_.erase(next);
      } else {
        ++next;
      }
    }
  }

  /// Starts a worker for `task`, or skips the task if it is done or blocked. Returns false if
  /// another process holds the stage's lease; the task is then retried later.
  bool try_launch(const Task& task) {
    InputDigests inputs;
    for (const std::string& key : task.parents) {
      const StageDirectory parent = results_.get_stage(key);
      const StageOutcome outcome = parent.read_outcome();
      if (!outcome.is_done()) {
        // The status of an ensemble run excludes its members' evaluations, so the ensemble stage
        // itself is marked as interrupted.
        if (task.is_ensemble())
          interrupt_queued_stage(results_, task, "an ensemble member did not finish");
        unfinished_keys_.erase(task.key);
        return true;
      }
      inputs[key] = parent.get_output_digest(outcome);
    }
    const StageDirectory directory = results_.get_stage(task.key);
    std::optional<StageLease> lease = directory.try_acquire_lease();
    if (!lease) return false;
    const StageOutcome outcome = directory.read_outcome();
    const bool is_reusable =
        outcome.is_done() && fs::exists(get_output_file(directory, task.is_training())) &&
        !directory.find_corrupt_file(outcome, StageDirectory::Verification::kAllFiles);
    if (is_reusable || (outcome.has_failed() && !options_.retry_failed)) {
      unfinished_keys_.erase(task.key);
      has_failed_ |= !is_reusable;
      hooks_.on_logs_changed({task.key});
      return true;
    }

    for (const fs::path& file : directory.list_partial_files()) fs::remove(file);
    if (outcome.must_restart || outcome.is_done()) directory.supersede_attempt();
    hooks_.before_start(task);
    directory.write_progress(0);
    // Writing the start event here keeps the log accurate if the worker dies at startup.
    EventLog(directory.get_event_log_file()).write_start(inputs);
    Execution execution = options_.execution;
    const int gpu_index = find_least_loaded_gpu();
    if (execution.device == "cuda") execution.device += fmt::format(":{}", gpu_index);
    auto worker = std::make_unique<Worker>(
        std::vector<std::string>{"stage", directory.path(), serialize_json(execution)},
        directory.get_worker_log_file());
    active_stages_.emplace_back(task, directory, gpu_index, std::move(*lease), std::move(worker));
    return true;
  }

  int find_least_loaded_gpu() const {
    std::vector<int> worker_counts(options_.gpu_count);
    for (const ActiveStage& stage : active_stages_) ++worker_counts[stage.gpu_index];
    return static_cast<int>(std::ranges::min_element(worker_counts) - worker_counts.begin());
  }

  void poll_workers() {
    std::this_thread::sleep_for(10ms);
    active_stages_.remove_if([&](const ActiveStage& stage) {
      const std::optional<int> status = stage.worker->wait(0ms);
      if (status) finish_stage(stage, get_exit_outcome(*stage.worker, *status));
      return status.has_value();
    });
  }

  /// Records and prints the result of `stage`. Logs `fallback_outcome` if the worker exited without
  /// writing an end event.
  void finish_stage(const ActiveStage& stage, const StageOutcome& fallback_outcome) {
    const double seconds = stage.stopwatch.get_elapsed_seconds();
    if (stage.directory.read_outcome().status == StageStatus::kRunning)
      EventLog(stage.directory.get_event_log_file())
          .write_end(fallback_outcome.status, fallback_outcome.message, seconds);
    hooks_.on_logs_changed({stage.task.key});
    unfinished_keys_.erase(stage.task.key);
    double& max_seconds = max_seconds_by_name_[stage.task.name];
    max_seconds = std::max(max_seconds, seconds);

    const StageOutcome outcome = stage.directory.read_outcome();
    has_failed_ |= outcome.has_failed();
    progress_.print(fmt::format("[{}/{}] {}: {} in {}{}{}", task_count_ - unfinished_keys_.size(),
                                task_count_, stage.task.title, get_status_name(outcome.status),
                                format_duration(seconds), outcome.message.empty() ? "" : ": ",
                                outcome.message));
  }

  void report_progress() {
    if (report_stopwatch_.get_elapsed_seconds() < 0.25 || active_stages_.empty()) return;
    report_stopwatch_ = {};
    std::vector<std::string> keys;
    for (const ActiveStage& stage : active_stages_) {
      keys.push_back(stage.task.key);
      stage.lease.renew();
    }
    hooks_.on_logs_changed(keys);

    const ActiveStage& stage = active_stages_.front();
    const double fraction = stage.directory.read_progress();
    const double projected_seconds =
        fraction > 0 ? stage.stopwatch.get_elapsed_seconds() / fraction : 0;
    double pending_seconds = 0;
    for (const auto& [name, count] : pending_counts_by_name_) {
      pending_seconds +=
          count * (name == stage.task.name ? std::max(projected_seconds, max_seconds_by_name_[name])
                                           : max_seconds_by_name_[name]);
    }
    const double remaining_seconds = projected_seconds * (1 - fraction);
    progress_.show(
        fmt::format(
            "[{}/{}{}] {}", task_count_ - unfinished_keys_.size() + 1, task_count_,
            pending_seconds > 0
                ? ", about " +
                      format_duration(remaining_seconds + pending_seconds / options_.max_workers) +
                      " remaining"
                : "",
            stage.task.title),
        fraction, fraction > 0 ? remaining_seconds : -1);
  }

  const ResultsDirectory& results_;
  const RunOptions& options_;
  const SupervisorHooks& hooks_;
  std::list<const Task*> pending_tasks_;
  std::list<ActiveStage> active_stages_;
  /// The keys of pending and active stages.
  std::set<std::string> unfinished_keys_;
  size_t task_count_;
  bool has_failed_ = false;

  Progress progress_;
  Stopwatch report_stopwatch_;
  std::map<std::string, int> pending_counts_by_name_;
  std::map<std::string, double> max_seconds_by_name_;
};

}  // namespace

fs::path get_output_file(const StageDirectory& directory, bool is_training) {
  return is_training ? directory.get_weights_file() : directory.get_outputs_file();
}

int supervise_tasks(const std::vector<Task>& tasks, const ResultsDirectory& results,
                    const RunOptions& options, const SupervisorHooks& hooks) {
  const StopSignals signals;
  Supervisor(tasks, results, options, hooks).run();
  return StopSignals::get_first_signal();
}

}  // namespace skelbench
