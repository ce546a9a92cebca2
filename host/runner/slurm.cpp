#include "runner/slurm.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <csignal>
#include <random>
#include <ranges>

#include "base/process.hpp"
#include "base/text.hpp"
#include "runner/slurm_client.hpp"
#include "runner/slurm_queue.hpp"

namespace skelbench {
namespace {

/// A training stage with its evaluations, or one stage of an ensemble.
using StageGroup = std::vector<Task>;
/// The stage groups in submission order: groups without dependencies, evaluations of already queued
/// training stages, and ensembles. Each phase after the first depends on all earlier jobs.
using SubmissionPhases = std::array<std::vector<StageGroup>, 3>;

/// The maximum number of requeues per training stage in an array task. It terminates a task that
/// never completes within its time limit.
constexpr int64_t kMaxRequeuesPerTraining = 100;

[[noreturn]] void throw_submission_error(const SlurmResponse& response) {
  throw InputError("{}; {}", response.error,
                   response.exceeds_submit_limit()
                       ? "run the same command again once some of your jobs have ended"
                       : "check the experiment's slurm.* settings");
}

void validate_time_limit(const Grid& grid, const SlurmRequest& request) {
  const std::string requested = request.get_time_limit();
  const std::optional<int64_t> limit =
      requested.empty() ? request.read_default_time_limit() : parse_slurm_time(requested);
  if (!limit || *limit > grid.slurm.warning) return;
  find_location(grid.slurm_node, "time")
      .fail(
          "the {} is {} seconds and slurm.warning is {}, so each task would requeue itself as soon "
          "as it starts; raise slurm.time, or lower slurm.warning",
          requested.empty() ? "partition's default time limit" : "time limit " + requested, *limit,
          grid.slurm.warning);
}

class Submitter {
 public:
  Submitter(const Grid& grid, const ResultsDirectory& results, const RunOptions& options)
      : grid_(grid),
        results_(results),
        options_(options),
        request_(grid.name, grid.slurm),
        clusters_(request_.get_clusters()),
        default_cluster_(read_default_cluster()),
        max_array_size_(request_.read_max_array_size()),
        free_job_count_(request_.read_free_job_count()) {
    if (max_array_size_ == 0)
      throw InputError("--slurm needs job arrays, and this cluster's MaxArraySize is 0");
  }

  /// Makes the phases after the first depend on `job`. Dependencies cannot cross clusters, so all
  /// later arrays are submitted to the cluster of `job`.
  void add_dependency(const SlurmJob& job) {
    const auto is_allowed = [&](const std::string& name) {
      return name == "all" || (name.empty() ? default_cluster_ : name) == job.cluster;
    };
    if (!std::ranges::any_of(clusters_, is_allowed)) {
      throw InputError(
          "some stages must wait for job {} on the cluster \"{}\", and dependencies cannot cross "
          "clusters; submit to that cluster, or submit again after the job has ended",
          job.id, job.cluster);
    }
    if (has_explicit_clusters()) clusters_ = {job.cluster};
    dependency_ids_.insert(job.id);
  }

  /// Removes the groups from `phases` as they are submitted, and prints one line per array.
  void submit_phases(SubmissionPhases& phases) {
    for (size_t index = 0; index < phases.size(); ++index) {
      const std::set<std::string> dependencies =
          index == 0 ? std::set<std::string>() : dependency_ids_;
      const size_t reserved_count = std::ranges::count_if(
          phases | std::views::drop(index + 1), [](const auto& phase) { return !phase.empty(); });
      while (!phases[index].empty()) submit_next_array(phases[index], reserved_count, dependencies);
    }
  }

 private:
  bool has_explicit_clusters() const { return !clusters_[0].empty(); }

  /// Submits one job array and removes its stage groups from `groups`, leaving `reserved_count` job
  /// slots for later phases. If there are more groups than free job slots, each task runs several
  /// groups sequentially.
  void submit_next_array(std::vector<StageGroup>& groups, size_t reserved_count,
                         const std::set<std::string>& dependencies) {
    const size_t task_count = std::clamp<size_t>(
                     free_job_count_ - std::min(free_job_count_, reserved_count), 1, groups.size()),
                 array_size = std::min(task_count, max_array_size_),
                 group_count = groups.size() * array_size / task_count;
    std::vector<StageGroup> tasks(array_size);
    for (size_t index = 0; index < group_count; ++index)
      std::ranges::copy(groups[index], std::back_inserter(tasks[index % array_size]));

    const fs::path file = fs::absolute(results_.get_slurm_directory()) /
                          fmt::format("array-{:08x}.json", std::random_device()());
    const SlurmResponse response = call_sbatch(file, tasks, dependencies);
    if (!response.error.empty()) {
      if (!response.exceeds_submit_limit() || array_size == 1) throw_submission_error(response);
      // Retry with half the size: sacctmgr does not report partition or account-wide limits.
      free_job_count_ = array_size / 2;
      return;
    }
    // sbatch prints ID or ID;CLUSTER. A site-specific sbatch wrapper may print other lines first.
    const std::vector<std::string> fields = split(split(response.output, '\n').back(), ';');
    const SlurmJob job{fields[0], fields.size() > 1         ? fields[1]
                                  : has_explicit_clusters() ? clusters_[0]
                                                            : default_cluster_};
    fs::remove(job.get_link(results_));
    fs::create_symlink(file.filename(), job.get_link(results_));
    if (has_explicit_clusters()) clusters_ = {job.cluster};
    dependency_ids_.insert(job.id);
    free_job_count_ -= std::min(free_job_count_, array_size);
    groups.erase(groups.begin(), groups.begin() + static_cast<ptrdiff_t>(group_count));
    fmt::print("Submitted job {}{}: {}{}{}.\n", job.id,
               has_explicit_clusters() ? " on " + job.cluster : "",
               format_count(array_size, "task"), dependencies.empty() ? "" : ", after job ",
               fmt::join(dependencies, ", "));
  }

  /// Writes the array's JSON `file` and script, and runs sbatch. Removes both files if sbatch
  /// rejects the job.
  SlurmResponse call_sbatch(const fs::path& file, const std::vector<StageGroup>& tasks,
                            const std::set<std::string>& dependencies) const {
    const fs::path script = fs::path(file).replace_extension(".sh");
    const std::string directory = file.parent_path();
    write_file_atomically(
        file, serialize_json(SlurmArray{options_, tasks, dependencies, has_explicit_clusters()}));
    write_file_atomically(
        script, fmt::format("#!/bin/sh\nexec {} slurm-task {}\n",
                            quote_shell_argument(get_install_directory() / "bin" / "skelbench"),
                            quote_shell_argument(file)));
    const int max_concurrent_tasks = grid_.slurm.at_once;
    std::vector<std::string> arguments{
        fmt::format("--array=0-{}{}", tasks.size() - 1,
                    max_concurrent_tasks > 0 ? fmt::format("%{}", max_concurrent_tasks) : ""),
        "--chdir=" + directory,
        "--output=" + boost::replace_all_copy(directory, "%", "%%") + "/%A_%a.log"};
    if (has_explicit_clusters())
      arguments.push_back(fmt::format("--clusters={}", fmt::join(clusters_, ",")));
    if (!dependencies.empty())
      arguments.push_back(fmt::format("--dependency=afterany:{}", fmt::join(dependencies, ":")));
    arguments.push_back(script);
    SlurmResponse response = request_.call_sbatch(arguments);
    if (!response.error.empty()) {
      fs::remove(file);
      fs::remove(script);
    }
    return response;
  }

  const Grid& grid_;
  const ResultsDirectory& results_;
  const RunOptions& options_;
  SlurmRequest request_;
  std::vector<std::string> clusters_;
  std::string default_cluster_;
  size_t max_array_size_, free_job_count_;
  std::set<std::string> dependency_ids_;
};

}  // namespace

void validate_slurm_request(const Grid& grid) {
  const SlurmRequest request(grid.name, grid.slurm);
  validate_time_limit(grid, request);
  // A submit limit error is ignored, because this grid's own tasks may have filled the queue.
  if (const SlurmResponse response = request.call_sbatch({"--test-only", "--wrap=true"});
      !response.error.empty() && !response.exceeds_submit_limit())
    throw_submission_error(response);
}

void submit_to_slurm(const Plan& plan, const std::vector<std::string>& reasons,
                     const ResultsDirectory& results, const RunOptions& options) {
  const fs::path directory = fs::absolute(results.get_slurm_directory());
  if (directory.native().contains('\\'))
    throw InputError(
        "{}: Slurm cannot write to a path with a backslash; choose another --results directory",
        directory.string());
  fs::create_directories(directory);
  const File lock(directory / "lock", O_RDWR | O_CREAT);
  lock.lock();
  const SlurmQueue queue(results);
  queue.interrupt_abandoned_stages(results);
  queue.remove_finished_links();

  SubmissionPhases phases;
  std::map<std::string, size_t> group_indices;
  std::map<std::string, SlurmJob> queued_jobs;
  for (size_t index = 0; index < reasons.size(); ++index) {
    const Stage& stage = plan.get_stages()[index];
    if (reasons[index].empty()) continue;
    if (const SlurmJob* job = queue.find_job(stage.key)) {
      queued_jobs[job->id] = *job;
      continue;
    }
    const Task task = make_task(plan, stage);
    const std::string& group_key = task.is_evaluation() ? task.parents[0] : task.key;
    auto& phase = phases[task.is_ensemble() ? 2 : queue.find_job(group_key) != nullptr ? 1 : 0];
    if (group_indices.emplace(group_key, phase.size()).second) phase.emplace_back();
    phase[group_indices[group_key]].push_back(task);
    write_specification(plan, stage, results);
  }
  Submitter submitter(plan.get_grid(), results, options);
  if (!phases[1].empty() || !phases[2].empty()) {
    for (const auto& [id, job] : queued_jobs) submitter.add_dependency(job);
  }
  if (!queued_jobs.empty())
    fmt::print("Already in the queue: job {}.\n", fmt::join(get_keys(queued_jobs), ", "));

  // Defers Ctrl-C, which would otherwise leave runs of the plan `queued` without a job.
  const StopSignals deferred_signals;
  results.write_plan(plan.make_record());
  auto unsubmitted_stages = phases | std::views::join | std::views::join;
  for (const Task& stage : unsubmitted_stages) requeue_stage(results, stage);
  try {
    submitter.submit_phases(phases);
  } catch (const std::exception& error) {
    for (const Task& stage : unsubmitted_stages)
      interrupt_queued_stage(results, stage, fmt::format("not submitted: {}", error.what()));
    throw;
  }
}

bool run_slurm_task(const fs::path& file) {
  const SlurmArray array = read_json_object(file);
  const std::string task_id = get_environment_variable("SLURM_ARRAY_TASK_ID");
  const double index = parse_number(task_id).value_or(-1);
  if (index < 0 || index >= static_cast<double>(array.tasks.size()))
    throw InputError("{}: slurm-task must be started by the job scripts of `run --slurm`",
                     file.string());
  const ResultsDirectory results(file.parent_path().parent_path().parent_path());
  const std::vector<Task>& tasks = array.tasks[static_cast<size_t>(index)];

  const int signal = supervise_tasks(tasks, results, array.options);
  const bool all_done = std::ranges::all_of(tasks, [&](const Task& task) {
    return results.get_stage(task.key).read_outcome().is_done();
  });
  const int64_t training_count = std::ranges::count_if(tasks, &Task::is_training);
  if (all_done || signal != SIGUSR1 ||
      parse_number(get_environment_variable("SLURM_RESTART_COUNT")).value_or(0) >=
          static_cast<double>(kMaxRequeuesPerTraining * std::max<int64_t>(1, training_count)))
    return all_done;
  const SlurmResponse response = call_slurm(
      {"scontrol", "requeue", get_environment_variable("SLURM_ARRAY_JOB_ID") + "_" + task_id},
      array.names_cluster ? get_environment_variable("SLURM_CLUSTER_NAME") : "");
  if (!response.error.empty()) throw InputError("cannot requeue this task: {}", response.error);
  return false;
}

}  // namespace skelbench
