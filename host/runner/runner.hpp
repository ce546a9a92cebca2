#pragma once

#include "experiment/plan.hpp"
#include "runner/supervisor.hpp"
#include "store/database.hpp"

namespace skelbench {

/// Returns the reason to run each stage of `plan`. The reason is empty for a stage that is finished
/// or is blocked by a failure.
std::vector<std::string> get_run_reasons(const Plan& plan, const ResultsDirectory& results,
                                         const RunOptions& options);

Task make_task(const Plan& plan, const Stage& stage);

void write_specification(const Plan& plan, const Stage& stage, const ResultsDirectory& results);

enum class RunStatus { kAllDone, kSomeFailed, kInterrupted };

/// Runs the stages with a non-empty entry in `reasons`, and keeps the database up to date. The plan
/// must have been written to `results`.
RunStatus run_locally(const Plan& plan, const std::vector<std::string>& reasons,
                      const ResultsDirectory& results, Database& database,
                      const RunOptions& options);

}  // namespace skelbench
