#include "store/runs.hpp"

#include "base/error.hpp"

namespace skelbench {

std::string find_run(Database& database, const std::string& prefix) {
  const ResultSet matches = database.execute(
      "SELECT run FROM run_rows WHERE run >= ?1 AND run < ?1 || '~' ORDER BY run LIMIT 2",
      {prefix});
  if (matches.rows.empty())
    throw InputError("no run starts with \"{}\"; `skelbench status EXPERIMENT` lists them", prefix);
  if (matches.rows.size() > 1) {
    throw InputError("several runs start with \"{}\", such as {} and {}", prefix,
                     matches.rows[0][0].get<std::string>(), matches.rows[1][0].get<std::string>());
  }
  return matches.rows[0][0];
}

std::map<std::string, std::string> find_finished_stages(Database& database,
                                                        const std::string& prefix) {
  const std::string run = find_run(database, prefix);
  const Json training_status =
      database.fetch_value("SELECT status FROM stages WHERE run = ? AND stage = 'train'", {run});
  if (training_status.is_null())
    throw InputError("the run {} is an ensemble; specify one of its member runs", run);
  if (training_status != get_status_name(StageStatus::kDone))
    throw InputError("the run {} has no weights: its training is {}", run,
                     training_status.get<std::string>());
  std::map<std::string, std::string> keys;
  for (const auto& row :
       database.execute("SELECT stage, key FROM stages WHERE run = ? AND status = 'done'", {run})
           .rows)
    keys.emplace(row[0], row[1]);
  return keys;
}

std::optional<ClassNames> find_class_names(Database& database, const std::string& prefix) {
  const ResultSet matches = database.execute(
      R"(
      SELECT n.trained, n.tested, p.value != '[]'
      FROM run_rows r JOIN cell_classes n USING (cell)
      JOIN cell_params p ON p.cell = r.cell AND p.key = 'data.classes'
      WHERE r.run = ?)",
      {find_run(database, prefix)});
  if (matches.rows.empty()) return std::nullopt;
  const std::vector<Json>& row = matches.rows[0];
  return ClassNames{Json::parse(row[0].get<std::string>()), Json::parse(row[1].get<std::string>()),
                    row[2] == 1};
}

std::optional<Ensemble> find_ensemble(Database database, const ResultsDirectory& results,
                                      const std::string& prefix,
                                      const std::vector<std::string>& protocols) {
  const std::string run = find_run(database, prefix);
  if (!database.fetch_value("SELECT 1 FROM stages WHERE run = ? AND stage = 'train'", {run})
           .is_null())
    return std::nullopt;
  for (const std::string& name : protocols) {
    const Json key = database.fetch_value(
        "SELECT key FROM stages WHERE run = ? AND stage = ? AND status = 'done'", {run, name});
    if (key.is_null()) continue;
    results.get_stage(key).verify_files();
    const Json specification = read_json_object(results.get_stage(key).get_specification_file());
    Ensemble ensemble{name};
    for (size_t i = 0; i < specification.at("parents").size(); ++i) {
      const Json member_run = database.fetch_value(R"(
          SELECT run FROM stages s JOIN runs r USING (run) WHERE s.key = ?
          ORDER BY r.experiment = (SELECT experiment FROM runs WHERE run = ?) DESC,
            r.current DESC, run)",
                                                   {specification["parents"][i], run});
      ensemble.members.emplace_back(member_run, specification.at("member_weights").at(i));
    }
    return ensemble;
  }
  throw InputError("the ensemble {} has no classifier{}", run,
                   protocols.size() == 1 ? " from " + protocols[0] : "");
}

}  // namespace skelbench
