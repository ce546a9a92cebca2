// The state of the submitted job arrays. Until an array leaves the queue, runs/slurm/ has a symlink
// ID@CLUSTER.json to the file that lists its tasks.
#pragma once

#include <map>
#include <set>

#include "runner/supervisor.hpp"

namespace skelbench {

/// The content of a job array's file in runs/slurm/.
struct SlurmArray {
  RunOptions options;
  /// The stages of each array task.
  std::vector<std::vector<Task>> tasks;
  /// The ids of the jobs that the array depends on.
  std::set<std::string> after;
  /// Whether the array was submitted with --clusters.
  bool names_cluster = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SlurmArray, options, tasks, after, names_cluster)

struct SlurmJob {
  /// `cluster` is empty if Slurm did not report it.
  std::string id, cluster;

  fs::path get_link(const ResultsDirectory& results) const;
};

class SlurmQueue {
 public:
  /// Runs squeue for the cluster of each array that has a symlink. The caller must hold the lock on
  /// runs/slurm/.
  explicit SlurmQueue(ResultsDirectory results);

  /// Returns the squeue error if it leaves the state of a queued stage unknown, or else an empty
  /// string.
  std::string get_error() const;

  /// Returns the array in which the stage `key` is running or can still start, or null. Throws
  /// InputError if the stage is in an array whose state is unknown.
  const SlurmJob* find_job(const std::string& key) const;

  /// Marks as interrupted, in `destination`, each queued stage whose array task has ended or can
  /// never start.
  void interrupt_abandoned_stages(const ResultsDirectory& destination) const;
  /// Removes the symlinks of the arrays that have left the queue.
  void remove_finished_links() const;

 private:
  /// An array task that has left the queue or can never start.
  struct AbandonedTask {
    std::vector<Task> stages;
    std::string cause;
  };

  void read_cluster(const std::string& cluster, const std::vector<std::string>& ids,
                    const std::string& default_cluster);

  ResultsDirectory results_;
  std::map<std::string, SlurmJob> active_stages_, unknown_state_stages_;
  std::vector<AbandonedTask> abandoned_tasks_;
  std::vector<SlurmJob> finished_jobs_;
  std::string error_;
};

/// Sets the status of `stage` to `interrupted`, with `cause` as its message, if it is still
/// `queued`.
void interrupt_queued_stage(const ResultsDirectory& results, const Task& stage,
                            const std::string& cause);
/// Reverts interrupt_queued_stage(), for a stage that is submitted again.
void requeue_stage(const ResultsDirectory& results, const Task& stage);

/// Marks as interrupted, in `destination`, the stages that were submitted from `source` and can no
/// longer start. The commands that read results call this. Runs Slurm commands only while `source`
/// has arrays in the queue.
void update_slurm_status(const ResultsDirectory& source, const ResultsDirectory& destination);

}  // namespace skelbench
