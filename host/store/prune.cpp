#include "store/prune.hpp"

namespace skelbench {

std::vector<PrunableFile> find_prunable_files(
    const ResultsDirectory& results, Database& database,
    const std::vector<std::string>& finished_experiments) {
  // model.weights is a prefix of a run id, or a path that contains a stage key.
  const ResultSet stages = database.execute(R"(
      WITH weight_sources AS MATERIALIZED (
        SELECT DISTINCT p.value || '' AS name FROM params p JOIN runs USING (run)
        WHERE key = 'model.weights' AND p.value != '' AND current)
      SELECT s.key, min(r.experiment), max(r.current),
        max(r.status = 'running'
          OR EXISTS (SELECT 1 FROM weight_sources WHERE instr(r.run, name) = 1 OR instr(name, s.key))
          OR r.current
            AND NOT (r.status = 'done' AND r.experiment IN (SELECT value FROM json_each(?))))
      FROM stages s JOIN runs r USING (run) WHERE s.status != 'queued' GROUP BY s.key)",
                                            {Json(finished_experiments)});
  std::vector<PrunableFile> files;
  for (const auto& row : stages.rows) {
    const auto [key, experiment, is_in_latest_plan, is_needed] = unpack_row<4>(row);
    const StageDirectory stage = results.get_stage(key);
    const std::optional<StageLease> lease = stage.try_acquire_lease();
    if (!lease) continue;
    const auto add_file = [&](const std::string& category, const fs::path& file) {
      if (fs::exists(file))
        files.emplace_back(experiment, category, stage, file, fs::file_size(file));
    };
    for (const fs::path& file : stage.list_partial_files()) add_file("partial files", file);
    for (const fs::path& file : stage.list_superseded_files()) add_file("superseded files", file);
    if (is_needed == 1) continue;
    const std::string category_suffix =
        is_in_latest_plan == 1 ? " of finished runs" : " of earlier versions";
    add_file("checkpoints" + category_suffix, stage.get_checkpoint_file());
    add_file("weights" + category_suffix, stage.get_weights_file());
  }
  return files;
}

uint64_t remove_files(const std::vector<PrunableFile>& files) {
  uint64_t freed_bytes = 0;
  for (const PrunableFile& prunable : files) {
    const std::optional<StageLease> lease = prunable.stage.try_acquire_lease();
    if (lease && fs::remove(prunable.file)) freed_bytes += prunable.byte_count;
  }
  return freed_bytes;
}

}  // namespace skelbench
