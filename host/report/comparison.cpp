#include "report/comparison.hpp"

#include <map>

namespace skelbench {

ResultSet compare_runs(Database& database, const std::vector<std::string>& runs) {
  struct RowGroup {
    const char* name;
    bool only_if_different;
    const char* sql;
  };
  constexpr std::array kRowGroups{
      RowGroup{"run", false,
               R"(
          SELECT key, value FROM runs, json_each(
            json_object('experiment', experiment, 'seed', seed, 'status', status, 'message', message))
          WHERE run = ? AND value IS NOT NULL)"},
      RowGroup{"label", true, "SELECT axis, label FROM labels WHERE run = ?"},
      RowGroup{"setting", true, "SELECT key, value FROM params WHERE run = ?"},
      RowGroup{
          "provenance", true,
          "SELECT key, group_concat(DISTINCT value) FROM provenance WHERE run = ? GROUP BY key"},
      RowGroup{"result", false,
               "SELECT protocol || ' ' || metric, round(value, 2) FROM results WHERE run = ?"},
      RowGroup{"cost", false,
               R"(
          SELECT metric, round(value, 1) FROM costs WHERE run = ?1 AND stage = 'train'
          UNION SELECT 'seconds', round(seconds, 1) FROM runs WHERE run = ?1)"}};

  ResultSet result_set{{"kind", "key"}};
  result_set.columns.insert(result_set.columns.end(), runs.begin(), runs.end());
  for (const RowGroup& group : kRowGroups) {
    std::map<std::string, std::vector<Json>> values;
    for (size_t i = 0; i < runs.size(); ++i) {
      for (const auto& row : database.execute(group.sql, {runs[i]}).rows)
        values.try_emplace(row[0], runs.size()).first->second[i] = row[1];
    }
    for (auto& [key, row] : values) {
      if (group.only_if_different && std::ranges::count(row, row[0]) == std::ssize(row)) continue;
      row.insert(row.begin(), {Json(group.name), Json(key)});
      result_set.rows.push_back(std::move(row));
    }
  }
  return result_set;
}

}  // namespace skelbench
