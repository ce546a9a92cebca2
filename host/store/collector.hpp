#pragma once

#include "store/database.hpp"
#include "store/plan_record.hpp"

namespace skelbench {

/// Imports plans and event logs into the database incrementally. Importing is idempotent.
class Collector {
 public:
  Collector(ResultsDirectory results, Database& database)
      : results_(std::move(results)), database_(database) {}

  /// Imports new plans, and the logs that have changed.
  void collect();

  /// Imports the new log events of the stages in `keys`.
  void collect(const std::vector<std::string>& keys);

  /// Restores the run_stages rows of the already imported `plan_file`, which a later plan may have
  /// removed. If `is_latest`, also deletes the rows of unfinished evaluations that are not in the
  /// plan.
  void relink_runs(const fs::path& plan_file, bool is_latest);

  /// Makes the next import read the log of stage `key` from offset 0. Call this when the log is
  /// replaced.
  void invalidate_stage(const std::string& key);

 private:
  void import_plan(const fs::path& file);
  void import_params(const Json& cell_row_id, const Json& params);
  /// Marks the unstarted stages of the cell's runs as interrupted if their seed is not in `runs`.
  void interrupt_removed_runs(const Json& cell_row_id, const std::vector<RunRecord>& runs);
  void import_run(const Json& cell_row_id, const RunRecord& run, bool is_latest);
  void import_log(const std::string& key);
  void import_event(const Json& stage_row_id, const Json& event);

  ResultsDirectory results_;
  Database& database_;
};

}  // namespace skelbench
