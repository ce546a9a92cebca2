// Runs stages in local worker processes. It does not access the database.
#pragma once

#include <functional>

#include "base/execution.hpp"
#include "store/directories.hpp"

namespace skelbench {

/// A stage to be run.
struct Task {
  /// `name` is "train" or a protocol. `title` also identifies the run, for progress output.
  std::string key, name, title;
  /// The keys of the stages whose outputs this stage reads.
  std::vector<std::string> parents;

  bool is_training() const { return parents.empty(); }
  bool is_evaluation() const { return parents.size() == 1; }
  bool is_ensemble() const { return parents.size() > 1; }
};

struct RunOptions {
  Execution execution;
  int max_workers = 1;
  /// The number of GPUs over which workers are distributed when the device is "cuda".
  int gpu_count = 1;
  bool retry_failed = false, fail_fast = false;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, key, name, title, parents)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunOptions, execution, retry_failed)

struct SupervisorHooks {
  /// Called before a task's worker starts, with the stage's lease held.
  std::function<void(const Task&)> before_start = [](const Task&) {};
  /// Called with the keys of the stages whose logs may have grown.
  std::function<void(const std::vector<std::string>&)> on_logs_changed = [](const auto&) {};
};

/// Returns the file that child stages read: the weights if `is_training`, or else the evaluation
/// outputs.
fs::path get_output_file(const StageDirectory& directory, bool is_training);

/// Runs each of `tasks` in its own worker after its parents, unless another process completes it
/// first. A failure blocks only dependent tasks. Returns the number of the signal that stopped the
/// execution, or 0.
int supervise_tasks(const std::vector<Task>& tasks, const ResultsDirectory& results,
                    const RunOptions& options, const SupervisorHooks& hooks = {});

}  // namespace skelbench
