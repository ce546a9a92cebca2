#include "store/scores.hpp"

#include <SQLiteCpp/Column.h>

#include <set>
#include <unordered_map>

#include "base/declaration.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "store/test_sets.hpp"

namespace skelbench {
namespace {

std::vector<std::string> get_first_column(const ResultSet& result_set) {
  std::vector<std::string> values;
  values.reserve(result_set.rows.size());
  for (const auto& row : result_set.rows) values.push_back(row[0]);
  return values;
}

[[noreturn]] void throw_unknown_experiment(Database& database, const std::string& experiment) {
  throw InputError(
      "no experiment is called \"{}\"{}", experiment,
      format_suggestion(experiment, get_first_column(database.execute(
                                        "SELECT DISTINCT experiment FROM plan_rows"))));
}

Json find_latest_plan(Database& database, const std::string& experiment) {
  Json plan =
      database.fetch_value("SELECT max(name) FROM plan_rows WHERE experiment = ?", {experiment});
  if (plan.is_null()) throw_unknown_experiment(database, experiment);
  return plan;
}

std::vector<std::string> parse_string_list(const Json& text) {
  return Json::parse(text.get<std::string>());
}

struct StageScore {
  std::string name;
  StageStatus status;
  std::optional<double> value;
};

/// Adds the scores of one run's `stages` to `cell`. An unfinished evaluation is counted under the
/// status of its training stage, or under its own status if training is done. For an ensemble, the
/// most severe status of its training stages applies.
void add_run_scores(const std::vector<StageScore>& stages, int64_t seed, CellScores& cell) {
  StageStatus training_status = StageStatus::kDone;
  for (const StageScore& stage : stages) {
    if (stage.name.starts_with("train")) training_status = std::min(training_status, stage.status);
  }
  for (const auto& [name, status, value] : stages) {
    if (name.starts_with("train.")) continue;
    SeedScores& seed_scores = cell.protocol_scores[name];
    if (status != StageStatus::kDone) {
      ++seed_scores.missing_counts[get_status_name(
          training_status != StageStatus::kDone ? training_status : status)];
    } else if (value) {
      seed_scores.values[seed] = *value;
    }
  }
}

void read_seed_scores(Database& database, const std::string& experiment, Scores& scores) {
  std::unordered_map<int64_t, CellScores*> cells;
  for (CellScores& cell : scores.cells) cells[cell.row_ids[0]] = &cell;
  SQLite::Statement& rows = database.prepare(
      R"(
      SELECT r.cell, r.seed, run_stage.name, s.status, ifnull(result.value, cost.value)
      FROM cell_rows c JOIN run_rows r ON r.cell = c.id
      JOIN run_stages run_stage ON run_stage.run = r.id
      JOIN stage_rows s ON s.id = run_stage.stage
      LEFT JOIN stage_results result ON result.stage = s.id AND result.metric = ?1
      LEFT JOIN stage_costs cost ON cost.stage = s.id AND cost.metric = ?1
      WHERE c.experiment = ?2 ORDER BY c.id, r.id)",
      {scores.metric, experiment});
  for (bool has_row = rows.executeStep(); has_row;) {
    const auto get_cell_and_seed = [&] {
      return std::pair(rows.getColumn(0).getInt64(), rows.getColumn(1).getInt64());
    };
    const auto cell_and_seed = get_cell_and_seed();
    std::vector<StageScore> stages;
    for (; has_row && get_cell_and_seed() == cell_and_seed; has_row = rows.executeStep()) {
      stages.emplace_back(rows.getColumn(2).getString(), parse_status(rows.getColumn(3).getText()));
      if (!rows.isColumnNull(4)) stages.back().value = rows.getColumn(4).getDouble();
    }
    if (cells.contains(cell_and_seed.first))
      add_run_scores(stages, cell_and_seed.second, *cells[cell_and_seed.first]);
  }
}

/// Removes from `cells` the stages that do not report the metric: the training stage for an
/// evaluation metric, and the evaluations without a value for a training metric.
void drop_stages_without_metric(std::vector<CellScores>& cells) {
  std::set<std::string> scored_stages;
  for (const CellScores& cell : cells) {
    for (const auto& [name, seed_scores] : cell.protocol_scores) {
      if (!seed_scores.values.empty()) scored_stages.insert(name);
    }
  }
  for (CellScores& cell : cells) {
    if (scored_stages.contains("train")) {
      std::erase_if(cell.protocol_scores,
                    [&](const auto& entry) { return !scored_stages.contains(entry.first); });
    } else if (cell.protocol_scores.size() > 1) {
      cell.protocol_scores.erase("train");
    }
  }
}

/// Sets the label of the last cell of `scores` on `axis`, and adds the axis if it is new.
void set_label(Scores& scores, const std::string& axis, std::string label) {
  const size_t index = std::ranges::find(scores.axes, axis) - scores.axes.begin();
  if (index == scores.axes.size()) scores.axes.push_back(axis);
  scores.cells.back().labels.resize(scores.axes.size());
  scores.cells.back().labels[index] = std::move(label);
}

/// Appends apostrophes to `name` until it differs from all `used_names`.
std::string make_unique_axis_name(std::string name, const std::vector<std::string>& used_names) {
  while (std::ranges::count(used_names, name) > 0) name += "'";
  return name;
}

/// Appends the cells of the latest plan of `experiment` to `scores`, or those of all its plans if
/// `include_all_plans`. If `cell_ids` is non-null, reads those cells instead.
void read_cells(Database& database, const std::string& experiment, bool add_experiment_axis,
                bool include_all_plans, const Json& cell_ids, Scores& scores) {
  const std::string plan = scores.plan_names.emplace_back(find_latest_plan(database, experiment));
  const ResultSet cells = database.execute(
      R"(
      SELECT id, cell, axes, labels, duplicates_kept,
        (SELECT max(value = 'synthetic') FROM cell_params p
         WHERE p.cell = c.id AND key IN ('data.format', 'transfer.format')),
        (SELECT value > 0 FROM cell_params p
         WHERE p.cell = c.id AND key IN ('data.validation', 'transfer.validation')
         ORDER BY key DESC)
      FROM cell_rows c
      WHERE experiment = ?1
        AND iif(?4 IS NULL, plan = ?2 OR ?3, cell IN (SELECT value FROM json_each(?4)))
      ORDER BY iif(?4 IS NULL, plan, ''), position)",
      {experiment, plan, include_all_plans ? 1 : 0, cell_ids});
  const auto test_sets = read_test_sets(database, experiment);
  std::map<Json, std::vector<std::string>> parsed_axes;
  for (const auto& row : cells.rows) {
    const auto [row_id, cell_id, axes_json, labels_json, duplicates_kept, is_synthetic,
                is_validation] = unpack_row<7>(row);
    scores.cells.push_back({.is_synthetic = is_synthetic == 1,
                            .has_leaks = duplicates_kept > 0,
                            .is_validation = is_validation == 1,
                            .row_ids = {row_id.get<int64_t>()},
                            .test_set = test_sets.at(row_id)});
    if (!parsed_axes.contains(axes_json)) parsed_axes[axes_json] = parse_string_list(axes_json);
    const std::vector<std::string>& axes = parsed_axes[axes_json];
    const std::vector<std::string> labels = parse_string_list(labels_json);
    if (add_experiment_axis)
      set_label(scores, make_unique_axis_name("experiment", axes), experiment);
    // Cells of different plans may have equal settings and differ only in plugins or data.
    if (include_all_plans)
      set_label(scores, make_unique_axis_name("cell", axes),
                cell_id.get<std::string>().substr(0, 8));
    for (size_t i = 0; i < axes.size(); ++i) set_label(scores, axes[i], labels.at(i));
  }
  scores.omitted_cell_count +=
      database.fetch_value("SELECT count(*) FROM cell_rows WHERE experiment = ?", {experiment})
          .get<size_t>() -
      cells.rows.size();
}

void add_axes_for_differing_settings(Database& database, Scores& scores) {
  Json row_ids;
  for (const CellScores& cell : scores.cells) row_ids.push_back(cell.row_ids[0]);
  const ResultSet keys = database.execute(R"(
      SELECT key FROM cell_params WHERE cell IN (SELECT value FROM json_each(?))
      GROUP BY key HAVING min(value) != max(value))",
                                          {row_ids});
  for (const std::string& key : get_first_column(keys)) add_axis(database, scores, key);
}

void validate_metric(Database& database, const Scores& scores) {
  for (const CellScores& cell : scores.cells) {
    for (const auto& [protocol, seed_scores] : cell.protocol_scores) {
      if (!seed_scores.values.empty()) return;
    }
  }
  const auto known_names = get_first_column(database.execute(R"(
      VALUES ('top1'), ('top5')
      UNION SELECT metric FROM stage_results UNION SELECT metric FROM stage_costs)"));
  if (std::ranges::count(known_names, scores.metric) == 0)
    throw InputError("there is no metric \"{}\"{}", scores.metric,
                     format_suggestion(scores.metric, known_names));
}

}  // namespace

std::vector<std::string> find_experiments(Database& database,
                                          const std::vector<std::string>& names) {
  std::vector<std::string> experiments;
  for (const std::string& name : names) {
    std::vector<std::string> matches = get_first_column(database.execute(
        "SELECT DISTINCT experiment FROM plan_rows WHERE experiment IN (?1) OR experiment GLOB ?1",
        {name}));
    if (matches.empty()) throw_unknown_experiment(database, name);
    if (std::ranges::count(matches, name) > 0) matches = {name};
    for (const std::string& match : matches) {
      if (std::ranges::count(experiments, match) == 0) experiments.push_back(match);
    }
  }
  return experiments;
}

Scores read_scores(Database& database, const std::vector<std::string>& experiments,
                   const std::string& metric, bool include_all_plans, const Json& cell_ids) {
  Scores scores{metric};
  for (const std::string& experiment : experiments) {
    read_cells(database, experiment, experiments.size() > 1, include_all_plans, cell_ids, scores);
    read_seed_scores(database, experiment, scores);
  }
  for (CellScores& cell : scores.cells) cell.labels.resize(scores.axes.size());
  drop_stages_without_metric(scores.cells);
  if (include_all_plans) add_axes_for_differing_settings(database, scores);
  validate_metric(database, scores);
  return scores;
}

std::vector<std::string> read_labels(Database& database, const Scores& scores,
                                     const std::string& key) {
  const size_t axis = std::ranges::find(scores.axes, key) - scores.axes.begin();
  std::vector<std::string> labels;
  bool is_found = axis < scores.axes.size();
  for (const CellScores& cell : scores.cells) {
    const Json value =
        axis < scores.axes.size()
            ? Json(cell.labels[axis])
            : database.fetch_value("SELECT value FROM cell_params WHERE cell = ? AND key = ?",
                                   {cell.row_ids[0], key});
    labels.push_back(value.is_null() ? "" : format_value(value));
    is_found |= !value.is_null();
  }
  if (is_found) return labels;
  std::vector<std::string> known_names = scores.axes;
  known_names.emplace_back("protocol");
  std::ranges::copy(get_first_column(database.execute("SELECT key FROM cell_params WHERE cell = ?",
                                                      {scores.cells.at(0).row_ids[0]})),
                    std::back_inserter(known_names));
  throw InputError("there is no axis or setting \"{}\"{}", key,
                   format_suggestion(key, known_names));
}

void add_axis(Database& database, Scores& scores, const std::string& key) {
  if (std::ranges::count(scores.axes, key) > 0) return;
  const std::vector<std::string> labels = read_labels(database, scores, key);
  for (size_t i = 0; i < labels.size(); ++i) scores.cells[i].labels.push_back(labels[i]);
  scores.axes.push_back(key);
}

ResultSet read_overview(Database& database) {
  return database.execute(
      R"(
      WITH latest AS MATERIALIZED (SELECT experiment, status FROM runs WHERE current)
      SELECT experiment, count(*) AS runs, sum(status = 'done') AS done,
        sum(status = 'running') AS running, sum(status = 'queued') AS queued,
        sum(status = 'failed') AS failed, sum(status = 'diverged') AS diverged,
        sum(status = 'interrupted') AS interrupted
      FROM latest GROUP BY experiment ORDER BY experiment)");
}

ResultSet read_runs(Database& database, const std::string& experiment) {
  ResultSet result_set = database.execute(
      R"(
      SELECT r.run, c.axes, c.labels, r.seed, r.status, round(r.seconds, 1) AS seconds, r.message
      FROM runs r JOIN cell_rows c ON c.cell = r.cell
      WHERE c.experiment = ? AND c.plan = ? ORDER BY c.position, r.seed)",
      {experiment, find_latest_plan(database, experiment)});
  // Replaces the JSON columns `axes` and `labels` with one column for each axis.
  const auto expand_axes = [](auto& row, const std::vector<std::string>& values) {
    row.insert(row.erase(row.begin() + 1, row.begin() + 3), values.begin(), values.end());
  };
  expand_axes(result_set.columns, parse_string_list(result_set.rows.at(0)[1]));
  for (auto& row : result_set.rows) expand_axes(row, parse_string_list(row[2]));
  return result_set;
}

}  // namespace skelbench
