#include "store/collector.hpp"

#include <SQLiteCpp/Column.h>
#include <SQLiteCpp/Transaction.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <ranges>

#include "base/progress.hpp"
#include "base/text.hpp"

namespace skelbench {
namespace {

constexpr uint64_t kMaxFirstLineBytes = 4096;
constexpr const char* kRemovedSeedMessage = "a later command dropped this seed before it started";

/// Returns the size of `file` and its modification time in nanoseconds, or nullopt if it does not
/// exist.
std::optional<std::pair<int64_t, int64_t>> get_size_and_mtime(const std::string& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return std::nullopt;
  return std::pair(status.st_size, status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec);
}

}  // namespace

void Collector::collect() {
  for (const fs::path& file : results_.list_plans()) {
    const auto is_imported = [&] {
      return !database_.fetch_value("SELECT 1 FROM plan_rows WHERE name = ?", {file.stem()})
                  .is_null();
    };
    if (is_imported()) continue;
    SQLite::Transaction transaction(database_.connection(), SQLite::TransactionBehavior::IMMEDIATE);
    if (!is_imported()) import_plan(file);
    transaction.commit();
  }

  std::vector<std::string> changed_keys;
  const std::string stages_directory = results_.get_stages_directory().string() + "/";
  for (SQLite::Statement& rows = database_.prepare(
           "SELECT key, size, modified FROM stage_rows LEFT JOIN stage_logs ON stage = id");
       rows.executeStep();) {
    const std::string key = rows.getColumn(0).getString();
    const auto size_and_mtime = get_size_and_mtime(stages_directory + key + "/events.jsonl");
    if (size_and_mtime &&
        *size_and_mtime != std::pair(rows.getColumn(1).getInt64(), rows.getColumn(2).getInt64()))
      changed_keys.push_back(key);
  }
  collect(changed_keys);

  // If the lease of a running stage can be acquired, its runner process has died.
  if (database_.access() == Database::Access::kSnapshot) return;
  for (const auto& row :
       database_.execute("SELECT key FROM stage_rows WHERE status = 'running'").rows) {
    const std::optional<StageLease> lease = results_.get_stage(row[0]).try_acquire_lease();
    if (!lease) continue;
    collect({row[0].get<std::string>()});
    database_.execute(R"(
        UPDATE stage_rows SET status = 'interrupted', message = 'the runner process died'
        WHERE key = ? AND status = 'running')",
                      row);
  }
}

void Collector::collect(const std::vector<std::string>& keys) {
  // Transactions are limited to 0.5 s, so that other writers can acquire the database lock.
  for (auto key = keys.begin(); key != keys.end();) {
    SQLite::Transaction transaction(database_.connection(), SQLite::TransactionBehavior::IMMEDIATE);
    for (const Stopwatch stopwatch; key != keys.end() && stopwatch.get_elapsed_seconds() < 0.5;)
      import_log(*key++);
    transaction.commit();
  }
}

void Collector::relink_runs(const fs::path& plan_file, bool is_latest) {
  const PlanRecord plan = read_plan(plan_file);
  SQLite::Transaction transaction(database_.connection(), SQLite::TransactionBehavior::IMMEDIATE);
  for (const CellRecord& cell : plan.cells) {
    const Json row_id = database_.fetch_value("SELECT id FROM cell_rows WHERE cell = ?", {cell.id});
    for (const RunRecord& run : cell.runs) import_run(row_id, run, is_latest);
  }
  transaction.commit();
}

void Collector::invalidate_stage(const std::string& key) {
  database_.execute(R"(
      UPDATE stage_rows SET status = 'queued', message = NULL, log_head = '', log_offset = 0
      WHERE key = ?)",
                    {key});
  database_.execute(
      "UPDATE stage_logs SET size = -1 WHERE stage = (SELECT id FROM stage_rows WHERE key = ?)",
      {key});
}

void Collector::import_plan(const fs::path& file) {
  const PlanRecord plan = read_plan(file);
  const Json plan_name = file.stem();
  database_.execute("INSERT INTO plan_rows VALUES (?, ?)", {plan_name, plan.experiment});
  for (const auto& [position, cell] : std::views::enumerate(plan.cells)) {
    const ResultSet stored = database_.execute(R"(
        INSERT INTO cell_rows VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
          plan = max(plan, excluded.plan),
          position = iif(plan > excluded.plan, position, excluded.position)
        RETURNING id, plan)",
                                               {cell.id, plan.experiment, plan_name, position,
                                                plan.axes, cell.labels, cell.duplicates_kept});
    const Json& row_id = stored.rows.at(0)[0];
    // A plan copied from another results directory may be older than an already imported plan.
    const bool is_latest = stored.rows[0][1] == plan_name;
    for (const RunRecord& run : cell.runs) import_run(row_id, run, is_latest);
    if (!is_latest) continue;
    interrupt_removed_runs(row_id, cell.runs);
    if (cell.classes) {
      database_.execute("INSERT OR REPLACE INTO cell_classes VALUES (?, ?, ?)",
                        {row_id, plan.class_lists.at(cell.classes->trained),
                         plan.class_lists.at(cell.classes->tested)});
    }
    import_params(row_id, cell.params);
  }

  for (const auto& [position, cell_id] : std::views::enumerate(plan.full_plan_cell_ids)) {
    database_.execute(R"(
        INSERT INTO sibling_rows VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET plan = max(plan, excluded.plan))",
                      {cell_id, plan_name, position});
  }
  database_.execute(R"(
      UPDATE cell_rows SET plan = s.plan, position = s.position FROM sibling_rows s
      WHERE s.cell = cell_rows.cell AND s.plan >= cell_rows.plan)");
}

void Collector::import_params(const Json& cell_row_id, const Json& params) {
  // The column's NUMERIC affinity would convert a string such as the run id 06e12 to a number.
  constexpr const char* kInsertNumericText = R"(
      INSERT OR REPLACE INTO cell_params
      VALUES (?1, ?2, iif(CAST(?3 AS NUMERIC) || '' = ?3, ?3, CAST(?3 AS BLOB))))";
  for (const auto& [key, value] : params.items()) {
    const bool is_numeric_text =
        value.is_string() && parse_number(value.get_ref<const std::string&>());
    database_.execute(is_numeric_text ? kInsertNumericText
                                      : "INSERT OR REPLACE INTO cell_params VALUES (?, ?, ?)",
                      {cell_row_id, key, value});
  }
}

void Collector::interrupt_removed_runs(const Json& cell_row_id,
                                       const std::vector<RunRecord>& runs) {
  Json seeds = Json::array();
  for (const RunRecord& run : runs) seeds.push_back(run.seed);
  const ResultSet queued_stages = database_.execute(R"(
      SELECT s.key
      FROM run_rows r JOIN run_stages l ON l.run = r.id JOIN stage_rows s ON s.id = l.stage
      WHERE r.cell = ? AND s.status = 'queued' AND r.seed NOT IN (SELECT value FROM json_each(?)))",
                                                    {cell_row_id, seeds});
  for (const auto& row : queued_stages.rows) {
    // A stage has a specification once it has been started or submitted to Slurm.
    if (fs::exists(results_.get_stage(row[0]).get_specification_file())) continue;
    database_.execute("UPDATE stage_rows SET status = 'interrupted', message = ? WHERE key = ?",
                      {kRemovedSeedMessage, row[0]});
  }
}

void Collector::import_run(const Json& cell_row_id, const RunRecord& run, bool is_latest) {
  const Json row_id = database_.fetch_value(R"(
      INSERT INTO run_rows VALUES (NULL, ?, ?, ?) ON CONFLICT DO UPDATE SET seed = seed
      RETURNING id)",
                                            {run.id, cell_row_id, run.seed});
  // An evaluation that is no longer in the plan stays linked to the run only if it is done.
  const ResultSet links = database_.execute(
      "SELECT l.name, s.key FROM run_stages l JOIN stage_rows s ON s.id = l.stage WHERE l.run = ?",
      {row_id});
  for (const auto& link : links.rows) {
    if (is_latest && !run.stages.contains(link[0].get<std::string>()) &&
        !results_.get_stage(link[1]).read_outcome().is_done())
      database_.execute("DELETE FROM run_stages WHERE run = ? AND name = ?", {row_id, link[0]});
  }
  for (const auto& [name, key] : run.stages) {
    database_.execute(R"(
        INSERT INTO stage_rows (key) VALUES (?)
        ON CONFLICT DO UPDATE SET status = 'queued', message = NULL WHERE message = ?)",
                      {key, kRemovedSeedMessage});
    database_.execute(
        "INSERT OR REPLACE INTO run_stages SELECT ?, ?, id FROM stage_rows WHERE key = ?",
        {row_id, name, key});
  }
}

void Collector::import_log(const std::string& key) {
  const StageDirectory directory = results_.get_stage(key);
  const fs::path path = directory.get_event_log_file();
  const auto size_and_mtime = get_size_and_mtime(path);
  if (!size_and_mtime) return;
  const File log(path, O_RDONLY);
  const ResultSet stored = database_.execute(R"(
      SELECT id, status, log_head, log_offset, size, modified
      FROM stage_rows LEFT JOIN stage_logs ON stage = id WHERE key = ?)",
                                             {key});
  if (stored.rows.empty()) return;  // its plan has not been imported yet
  const auto& [stage_row_id, status, stored_first_line, stored_offset, stored_size,
               stored_modified] = unpack_row<6>(stored.rows[0]);
  const auto [size, modified] = *size_and_mtime;
  if (stored_size == size && stored_modified == modified) return;
  database_.execute("INSERT OR REPLACE INTO stage_logs VALUES (?, ?, ?)",
                    {stage_row_id, size, modified});

  // Only the log of a running stage is imported incrementally. Other logs may have been replaced or
  // corrupted, so they are imported from offset 0.
  std::string first_line = log.read(0, kMaxFirstLineBytes);
  first_line.resize(std::min(first_line.find('\n'), first_line.size()));
  const bool has_grown = status == get_status_name(StageStatus::kRunning) &&
                         stored_first_line == first_line && stored_offset < size;
  uint64_t offset = has_grown ? stored_offset.get<uint64_t>() : 0;
  if (offset == 0) {
    for (const std::string table : {"metrics", "results", "confusion", "costs", "provenance"})
      database_.execute("DELETE FROM stage_" + table + " WHERE stage = ?", {stage_row_id});
    database_.execute("UPDATE stage_rows SET status = 'running', seconds = NULL WHERE id = ?",
                      {stage_row_id});
  }

  std::vector<std::string> lines = split(log.read(offset, UINT64_MAX), '\n');
  lines.pop_back();  // empty, or still being written
  bool has_ended = false;
  for (const std::string& line : lines) {
    offset += line.size() + 1;
    try {
      const Json event = Json::parse(line);
      validate_format_version(event, path);
      import_event(stage_row_id, event);
      has_ended = event.at("event") == "end";
    } catch (const Json::exception&) {
      // read_outcome() distinguishes a line truncated by a crash from a corrupt log.
      has_ended = false;
    }
  }
  database_.execute("UPDATE stage_rows SET log_head = ?, log_offset = ? WHERE id = ?",
                    {first_line, offset, stage_row_id});
  if (!has_ended) return;

  const StageOutcome outcome = directory.read_outcome();
  database_.execute("UPDATE stage_rows SET status = ?, message = nullif(?, '') WHERE id = ?",
                    {get_status_name(outcome.status), outcome.message, stage_row_id});
  for (const auto& [parent, input_digest] : outcome.inputs)
    database_.execute("INSERT OR IGNORE INTO stage_children VALUES (?, ?)", {parent, key});
  // The log has changed, so the child stages that are already imported may have become stale.
  if (stored_size.is_null()) return;
  for (const auto& row :
       database_.execute("SELECT child FROM stage_children WHERE parent = ?", {key}).rows) {
    invalidate_stage(row[0]);
    import_log(row[0]);
  }
}

void Collector::import_event(const Json& stage_row_id, const Json& event) {
  const std::string type = event.value("event", "");
  if (type == "metrics") {
    SQLite::Statement& insert =
        database_.prepare("INSERT OR REPLACE INTO stage_metrics VALUES (?, ?, ?, ?)",
                          {stage_row_id, nullptr, event.at("step")});
    for (const auto& [name, value] : event.at("values").get_ref<const Json::object_t&>()) {
      insert.bind(2, name);
      value.is_number() ? insert.bind(4, value.get<double>()) : insert.bind(4);
      insert.exec();
      insert.reset();
    }
  } else if (type == "results" || type == "costs" || type == "provenance") {
    const std::string sql = "INSERT OR REPLACE INTO stage_" + type + " VALUES (?, ?, ?)";
    for (const auto& [name, value] : event.at("values").items())
      database_.execute(sql, {stage_row_id, name, value});
  } else if (type == "confusion") {
    database_.execute("INSERT OR REPLACE INTO stage_confusion VALUES (?, ?, ?)",
                      {stage_row_id, event.at("classes"), event.at("counts")});
  } else if (type == "start") {
    database_.execute("DELETE FROM stage_results WHERE stage = ?", {stage_row_id});
    database_.execute("DELETE FROM stage_confusion WHERE stage = ?", {stage_row_id});
    database_.execute(
        "UPDATE stage_rows SET status = 'running', message = NULL, started = ? WHERE id = ?",
        {event.at("time"), stage_row_id});
  } else if (type == "end") {
    database_.execute("UPDATE stage_rows SET seconds = ifnull(seconds, 0) + ? WHERE id = ?",
                      {event.at("seconds"), stage_row_id});
  }
}

}  // namespace skelbench
