#include "runner/slurm_queue.hpp"

#include <fcntl.h>

#include <ranges>
#include <regex>

#include "base/error.hpp"
#include "base/text.hpp"
#include "runner/slurm_client.hpp"

namespace skelbench {
namespace {

constexpr std::string_view kNotStartedPrefix = "never started: ";

/// Returns whether a task with the pending `reason` cannot start until its job is modified.
bool is_permanent_reason(std::string_view reason) {
  constexpr std::array kReasons{"DependencyNeverSatisfied",
                                "launch failed requeued held",
                                "JobHoldMaxRequeue",
                                "BadConstraints",
                                "InvalidAccount",
                                "InvalidQOS",
                                "PartitionConfig",
                                "PartitionTimeLimit",
                                "MaxMemPerLimit",
                                "AssocMaxWallDurationPerJobLimit",
                                "QOSMaxWallDurationPerJobLimit"};
  return std::ranges::find(kReasons, reason) != kReasons.end();
}

/// The pending reason (squeue's %r) of each task, by job id and array index.
using QueuedTasks = std::map<std::string, std::map<size_t, std::string>>;

QueuedTasks parse_queue(const std::string& output) {
  QueuedTasks tasks;
  for (const std::string& line : split(output, '\n')) {
    // Skips the "CLUSTER: NAME" header and non-array jobs, which have no task index.
    const std::vector<std::string> fields = split(line, ' ');
    const std::optional<double> index = fields.size() > 1 ? parse_number(fields[1]) : std::nullopt;
    if (!index) continue;
    tasks[fields[0]][static_cast<size_t>(*index)] =
        line.substr(std::min(line.size(), fields[0].size() + fields[1].size() + 2));
  }
  return tasks;
}

/// Returns the ids of the arrays that have a symlink in runs/slurm/, by cluster, in ascending
/// order.
std::map<std::string, std::vector<std::string>> list_jobs(const ResultsDirectory& results) {
  static const std::regex link_name(R"((\d+)(?:@(.+))?\.json)");
  std::map<std::string, std::vector<std::string>> jobs;
  std::error_code ignored_error;
  for (const fs::path& file :
       fs::directory_iterator(results.get_slurm_directory(), ignored_error)) {
    std::smatch match;
    const std::string name = file.filename();
    if (name.ends_with(".json") && std::regex_match(name, match, link_name))
      jobs[match[2]].push_back(match[1]);
  }
  for (auto& [cluster, ids] : jobs) std::ranges::sort(ids, natural_less);
  return jobs;
}

}  // namespace

fs::path SlurmJob::get_link(const ResultsDirectory& results) const {
  return results.get_slurm_directory() /
         fmt::format("{}{}{}.json", id, cluster.empty() ? "" : "@", cluster);
}

SlurmQueue::SlurmQueue(ResultsDirectory results) : results_(std::move(results)) {
  const auto jobs = list_jobs(results_);
  if (jobs.empty()) return;
  const std::string default_cluster = read_default_cluster();
  for (const auto& [cluster, ids] : jobs) read_cluster(cluster, ids, default_cluster);
}

void SlurmQueue::read_cluster(const std::string& cluster, const std::vector<std::string>& ids,
                              const std::string& default_cluster) {
  // --clusters needs slurmdbd, which a single cluster may not have.
  const SlurmResponse response =
      call_slurm({"squeue", "--noheader", "--all", "--array", "--format=%F %K %r"},
                 cluster == default_cluster ? "" : cluster);
  if (!response.error.empty()) error_ = response.error;
  QueuedTasks queue = parse_queue(response.output);
  std::map<std::string, std::string> blocked_job_messages;
  for (const std::string& id : ids) {
    const SlurmJob job{id, cluster};
    const SlurmArray array = read_json_object(job.get_link(results_));
    const auto& tasks = array.tasks;
    if (!response.error.empty()) {
      for (const Task& stage : tasks | std::views::join) unknown_state_stages_[stage.key] = job;
      continue;
    }
    std::string blocked_dependency_message;
    for (const std::string& dependency : array.after) {
      if (blocked_job_messages.contains(dependency))
        blocked_dependency_message = blocked_job_messages[dependency];
    }
    const std::map<size_t, std::string>& reasons = queue[id];
    if (reasons.empty()) finished_jobs_.push_back(job);
    for (size_t index = 0; index < tasks.size(); ++index) {
      const auto reason = reasons.find(index);
      std::string cause;
      if (reason == reasons.end()) {
        cause = fmt::format(
            "Slurm task {0}_{1} was cancelled or ended early; see runs/slurm/{0}_{1}.log, if it "
            "exists, and submit again",
            id, index);
      } else if (is_permanent_reason(reason->second)) {
        cause = blocked_job_messages[id] =
            fmt::format("Slurm job {} cannot start ({}); cancel it with scancel, and submit again",
                        id, reason->second);
      } else if (reason->second == "Dependency" && !blocked_dependency_message.empty()) {
        cause = blocked_job_messages[id] = blocked_dependency_message;
      }
      if (!cause.empty()) {
        abandoned_tasks_.emplace_back(tasks[index], cause);
        continue;
      }
      for (const Task& stage : tasks[index])
        active_stages_[stage.key] = {id, cluster.empty() ? default_cluster : cluster};
    }
  }
}

std::string SlurmQueue::get_error() const {
  const auto is_queued = [&](const auto& entry) {
    return results_.get_stage(entry.first).read_outcome().status == StageStatus::kQueued;
  };
  return std::ranges::any_of(unknown_state_stages_, is_queued) ? error_ : "";
}

const SlurmJob* SlurmQueue::find_job(const std::string& key) const {
  if (const auto unknown = unknown_state_stages_.find(key);
      unknown != unknown_state_stages_.end()) {
    throw InputError(
        "cannot tell whether job {} is still in the queue: {}; try again, or delete {} if the job "
        "has ended",
        unknown->second.id, error_, unknown->second.get_link(results_).string());
  }
  const auto found = active_stages_.find(key);
  return found == active_stages_.end() ? nullptr : &found->second;
}

void SlurmQueue::interrupt_abandoned_stages(const ResultsDirectory& destination) const {
  for (const auto& [stages, cause] : abandoned_tasks_) {
    for (const Task& stage : stages) {
      if (!active_stages_.contains(stage.key) && !unknown_state_stages_.contains(stage.key) &&
          !results_.get_stage(stage.key).read_outcome().is_done())
        interrupt_queued_stage(destination, stage, cause);
    }
  }
}

void SlurmQueue::remove_finished_links() const {
  for (const SlurmJob& job : finished_jobs_) fs::remove(job.get_link(results_));
}

void interrupt_queued_stage(const ResultsDirectory& results, const Task& stage,
                            const std::string& cause) {
  const StageDirectory directory = results.get_stage(stage.key);
  // If an evaluation's training stage failed, the run already shows that status and message.
  if (directory.read_outcome().status != StageStatus::kQueued ||
      (stage.is_evaluation() && results.get_stage(stage.parents[0]).read_outcome().has_failed()))
    return;
  const std::optional<StageLease> lease = directory.try_acquire_lease();
  if (!lease || directory.read_outcome().status != StageStatus::kQueued) return;
  const EventLog log(directory.get_event_log_file());
  log.write_start();
  log.write_end(StageStatus::kInterrupted, fmt::format("{}{}", kNotStartedPrefix, cause), 0);
}

void requeue_stage(const ResultsDirectory& results, const Task& stage) {
  const StageDirectory directory = results.get_stage(stage.key);
  const auto was_never_started = [&] {
    return directory.read_outcome().message.starts_with(kNotStartedPrefix);
  };
  if (!was_never_started()) return;
  if (const std::optional<StageLease> lease = directory.try_acquire_lease();
      lease && was_never_started())
    EventLog(directory.get_event_log_file()).write_end(StageStatus::kQueued, "", 0);
}

void update_slurm_status(const ResultsDirectory& source, const ResultsDirectory& destination) {
  if (list_jobs(source).empty()) return;
  const bool is_same_directory = fs::equivalent(source.root(), destination.root());
  std::optional<File> lock;
  // If another process holds the lock, it is submitting jobs and updates the status itself.
  if (is_same_directory &&
      !lock.emplace(source.get_slurm_directory() / "lock", O_RDWR | O_CREAT).try_lock())
    return;
  const SlurmQueue queue(source);
  queue.interrupt_abandoned_stages(destination);
  if (is_same_directory) queue.remove_finished_links();
  if (const std::string error = queue.get_error(); !error.empty())
    fmt::print(stderr, "Runs shown as queued may have left Slurm's queue: {}\n", error);
}

}  // namespace skelbench
