#include "store/test_sets.hpp"

#include <fmt/format.h>

#include <set>

namespace skelbench {
namespace {

/// Returns an SQL subquery for the data and split digests logged by a stage that satisfies
/// `stage_name_condition`. The outer query must alias cell_rows as `c`.
std::string make_digest_query(std::string_view stage_name_condition) {
  return fmt::format(R"((
      SELECT d.value || ' ' || s.value
      FROM run_rows r CROSS JOIN run_stages l ON l.run = r.id
      CROSS JOIN stage_provenance d ON d.stage = l.stage AND d.key = 'data.digest'
      CROSS JOIN stage_provenance s ON s.stage = l.stage AND s.key = 'data.split_digest'
      WHERE r.cell = c.id AND l.name {}))",
                     stage_name_condition);
}

/// An SQL subquery that concatenates the settings that select a cell's test clips. The outer query
/// must alias cell_rows as `c`. The range conditions on `key` use the primary key index, so the
/// other settings are not scanned.
constexpr std::string_view kDataSettingsQuery = R"((
    SELECT ifnull(group_concat(key || '=' || value, char(10)), '') FROM (
      SELECT key, value FROM cell_params WHERE cell = c.id AND key > 'data.f' AND key < 'data/'
        AND (key GLOB 'data.format*' OR key GLOB 'data.split*' OR key GLOB 'data.validat*'
          OR key IN ('data.path', 'data.fold'))
      UNION ALL
      SELECT key, value FROM cell_params
      WHERE cell = c.id AND key > 'transfer.' AND key < 'transfer/')))";

std::string read_data_settings(Database& database, int64_t cell) {
  return database.fetch_value(
      fmt::format("SELECT {} FROM cell_rows c WHERE id = ?", kDataSettingsQuery), {cell});
}

/// Maps each ensemble cell of `experiment` to the cells that share the training stage of its first
/// member.
std::map<int64_t, std::vector<int64_t>> read_member_candidates(Database& database,
                                                               const std::string& experiment) {
  const ResultSet pairs = database.execute(R"(
      WITH links AS MATERIALIZED (
        SELECT r.cell, l.name, l.stage
        FROM cell_rows c JOIN run_rows r ON r.cell = c.id JOIN run_stages l ON l.run = r.id
        WHERE c.experiment = ? AND l.name IN ('train', 'train.1'))
      SELECT DISTINCT e.cell, m.cell FROM links e JOIN links m ON m.stage = e.stage
      WHERE e.name = 'train.1' AND m.name = 'train')",
                                           {experiment});
  std::map<int64_t, std::vector<int64_t>> candidates;
  for (const auto& row : pairs.rows) candidates[row[0]].push_back(row[1]);
  return candidates;
}

}  // namespace

std::unordered_map<int64_t, std::string> read_test_sets(Database& database,
                                                        const std::string& experiment) {
  // An evaluation's digests take precedence: with `transfer`, it uses different data from training.
  const std::string sql = fmt::format(R"(
      WITH cells AS MATERIALIZED (
        SELECT id, ifnull({}, {}) AS digests FROM cell_rows c WHERE experiment = ?)
      SELECT id, ifnull(digests, {}),
        digests IS NULL AND EXISTS (
          SELECT 1 FROM run_stages
          WHERE name = 'train.1' AND run = (SELECT id FROM run_rows WHERE cell = c.id))
      FROM cells c)",
                                      make_digest_query("NOT GLOB 'train*'"),
                                      make_digest_query("= 'train'"), kDataSettingsQuery);
  std::unordered_map<int64_t, std::string> test_sets;
  std::set<int64_t> ensembles_without_digest;
  for (const auto& row : database.execute(sql, {experiment}).rows) {
    const auto [cell, test_set, is_ensemble_without_digest] = unpack_row<3>(row);
    test_sets[cell] = test_set;
    if (is_ensemble_without_digest == 1) ensembles_without_digest.insert(cell.get<int64_t>());
  }
  if (ensembles_without_digest.empty()) return test_sets;

  // An ensemble without digests (not yet run, or run by skelbench 0.2) inherits the test set
  // identifier of its candidate members if they all have the same one.
  for (const auto& [ensemble, candidates] : read_member_candidates(database, experiment)) {
    if (!ensembles_without_digest.contains(ensemble)) continue;
    std::set<std::string> identifiers;
    for (const int64_t cell : candidates) {
      if (read_data_settings(database, cell) == test_sets[ensemble])
        identifiers.insert(test_sets[cell]);
    }
    test_sets[ensemble] = identifiers.size() == 1 ? *identifiers.begin() : std::to_string(ensemble);
  }
  return test_sets;
}

}  // namespace skelbench
