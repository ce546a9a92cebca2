#pragma once

#include "store/database.hpp"

namespace skelbench {

/// Returns the run id that starts with `prefix`. Throws InputError unless exactly one matches.
std::string find_run(Database& database, const std::string& prefix);

/// Returns the keys of the finished stages, by stage name, of the run whose id starts with
/// `prefix`. Throws InputError unless the run's training stage is done.
std::map<std::string, std::string> find_finished_stages(Database& database,
                                                        const std::string& prefix);

struct ClassNames {
  /// The classes of the training data and of the test data. Each is an object with the keys
  /// "classes" and "source_classes", as in DatasetSchema.
  Json trained, tested;
  /// Whether `trained` came from the setting data.classes.
  bool is_from_settings;
};

/// Returns the class names in the latest plan of the run whose id starts with `prefix`, or nullopt
/// if skelbench 0.2 wrote that plan.
std::optional<ClassNames> find_class_names(Database& database, const std::string& prefix);

struct Ensemble {
  std::string protocol;
  /// Pairs of run id and weight. A member may itself be an ensemble.
  std::vector<std::pair<std::string, double>> members;
};

/// Returns the ensemble of the run whose id starts with `prefix`, for the first of `protocols`
/// whose stage is done. Returns nullopt if the run is not an ensemble.
std::optional<Ensemble> find_ensemble(Database database, const ResultsDirectory& results,
                                      const std::string& prefix,
                                      const std::vector<std::string>& protocols);

}  // namespace skelbench
