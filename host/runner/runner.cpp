#include "runner/runner.hpp"

#include <unordered_map>

#include "base/text.hpp"
#include "runner/plugin_archive.hpp"
#include "store/collector.hpp"

namespace skelbench {

namespace {

/// The time to wait for the database lock. It is short because an import that times out is retried
/// later.
constexpr std::chrono::milliseconds kImportTimeout{200};

std::string get_unfinished_reason(const StageOutcome& outcome) {
  if (outcome.has_failed()) return "it " + get_status_name(outcome.status);
  if (outcome.must_restart) return split(outcome.message, ';')[0];
  return outcome.status == StageStatus::kQueued ? "new" : "unfinished";
}

/// Returns the reason to run a finished stage again, or an empty string. `is_input` is true if a
/// pending stage reads this stage's output.
std::string get_rerun_reason(const StageDirectory& directory, const StageOutcome& outcome,
                             bool is_training, bool is_input) {
  using enum StageDirectory::Verification;
  if (is_input && !fs::exists(get_output_file(directory, is_training)))
    return is_training ? "its weights are missing" : "its scores are missing";
  const auto corrupt_file =
      directory.find_corrupt_file(outcome, is_input ? kAllFiles : kModifiedFiles);
  return corrupt_file ? fmt::format("its {} is corrupt", corrupt_file->filename().string()) : "";
}

}  // namespace

std::vector<std::string> get_run_reasons(const Plan& plan, const ResultsDirectory& results,
                                         const RunOptions& options) {
  const std::vector<Stage>& stages = plan.get_stages();
  std::vector<std::string> reasons(stages.size());
  std::vector<StageOutcome> outcomes(stages.size());
  std::vector<bool> is_blocked(stages.size()), is_input(stages.size());
  const auto has_parent_matching = [&](size_t index, const auto& predicate) {
    return std::ranges::any_of(stages[index].parents, predicate);
  };
  for (size_t index = 0; index < stages.size(); ++index) {
    const StageOutcome& outcome = outcomes[index] =
        results.get_stage(stages[index].key).read_outcome();
    if (outcome.is_done()) continue;
    is_blocked[index] =
        (outcome.has_failed() && !options.retry_failed) ||
        has_parent_matching(index, [&](size_t parent) { return is_blocked[parent]; });
    if (!is_blocked[index]) reasons[index] = get_unfinished_reason(outcome);
  }
  for (size_t index = stages.size(); index-- > 0;) {
    const Stage& stage = stages[index];
    if (outcomes[index].is_done()) {
      reasons[index] = get_rerun_reason(results.get_stage(stage.key), outcomes[index],
                                        stage.parents.empty(), is_input[index]);
    }
    if (reasons[index].empty()) continue;
    for (const size_t parent : stage.parents) is_input[parent] = true;
  }
  // The supervisor skips these stages if the digests of their inputs do not change.
  for (size_t index = 0; index < stages.size(); ++index) {
    if (reasons[index].empty() && !is_blocked[index] &&
        has_parent_matching(index, [&](size_t parent) { return !reasons[parent].empty(); }))
      reasons[index] = "its input stage runs again";
  }
  return reasons;
}

Task make_task(const Plan& plan, const Stage& stage) {
  Task task{stage.key, stage.name, plan.describe_run(stage.cell, stage.seed) + ", " + stage.name};
  for (const size_t parent : stage.parents) task.parents.push_back(plan.get_stages()[parent].key);
  return task;
}

void write_specification(const Plan& plan, const Stage& stage, const ResultsDirectory& results) {
  const StageSpecification specification = plan.make_specification(stage);
  archive_plugins(get_stage_plugins(specification), plan.get_registry(), results);
  write_file_atomically(results.get_stage(stage.key).get_specification_file(),
                        Json(specification).dump(2));
}

RunStatus run_locally(const Plan& plan, const std::vector<std::string>& reasons,
                      const ResultsDirectory& results, Database& database,
                      const RunOptions& options) {
  Collector collector(results, database);
  const auto import_logs = [&](const std::function<void()>& import) {
    database.try_write(import, kImportTimeout);
  };
  import_logs([&] { collector.collect(); });

  std::vector<Task> tasks;
  std::unordered_map<std::string, const Stage*> stages;
  for (size_t index = 0; index < reasons.size(); ++index) {
    if (reasons[index].empty()) continue;
    const Stage& stage = plan.get_stages()[index];
    tasks.push_back(make_task(plan, stage));
    stages[stage.key] = &stage;
  }
  const SupervisorHooks hooks{
      [&](const Task& task) { write_specification(plan, *stages.at(task.key), results); },
      [&](const std::vector<std::string>& keys) { import_logs([&] { collector.collect(keys); }); }};
  if (supervise_tasks(tasks, results, options, hooks) != 0) return RunStatus::kInterrupted;
  const bool all_done = std::ranges::all_of(plan.get_stages(), [&](const Stage& stage) {
    return results.get_stage(stage.key).read_outcome().is_done();
  });
  return all_done ? RunStatus::kAllDone : RunStatus::kSomeFailed;
}

}  // namespace skelbench
