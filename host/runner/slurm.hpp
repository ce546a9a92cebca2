// Submits a plan as Slurm job arrays. An array task runs training stages with their evaluations, or
// ensemble stages. This module never opens the database.
#pragma once

#include "runner/runner.hpp"

namespace skelbench {

/// Throws InputError unless sbatch accepts a task with the grid's resources, and the time limit
/// exceeds slurm.warning.
void validate_slurm_request(const Grid& grid);

/// Writes the plan, and submits the stages that have a non-empty entry in `reasons` and are not
/// already queued, within the cluster's limits. Prints one line per array.
void submit_to_slurm(const Plan& plan, const std::vector<std::string>& reasons,
                     const ResultsDirectory& results, const RunOptions& options);

/// Runs the task SLURM_ARRAY_TASK_ID of the array that `file` describes, and requeues the task if
/// it receives SIGUSR1, Slurm's time limit warning. Returns whether all its stages are done.
bool run_slurm_task(const fs::path& file);

}  // namespace skelbench
