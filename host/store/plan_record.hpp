// A plan as it is stored in runs/plans/.
#pragma once

#include <map>
#include <optional>

#include "base/files.hpp"
#include "base/json.hpp"

namespace skelbench {

/// The length of the content digest at the end of a plan's file name.
inline constexpr size_t kPlanDigestLength = 16;

struct RunRecord {
  std::string id;
  int64_t seed = 0;
  /// Maps stage names to stage keys. The training stages of an ensemble's members are named
  /// "train.1", "train.2" and so on.
  std::map<std::string, std::string> stages;
};

/// The indices in PlanRecord::class_lists of the training classes and the test classes.
struct ClassListIndices {
  size_t trained = 0, tested = 0;
};

struct CellRecord {
  std::string id;
  /// The cell's label on each of PlanRecord::axes.
  std::vector<std::string> labels;
  /// The resolved settings, by dotted key.
  Json params;
  /// The number of duplicates of test clips that remain in the training set.
  int64_t duplicates_kept = 0;
  std::vector<RunRecord> runs;
  /// Unset in plans written by skelbench 0.2.
  std::optional<ClassListIndices> classes;
};

struct PlanRecord {
  std::string experiment;
  std::vector<std::string> axes;
  /// The axes of the experiment's `ablate` section. Unset in plans written by skelbench 0.2.
  std::optional<std::vector<std::string>> ablated_axes;
  std::vector<CellRecord> cells;
  std::vector<Json> class_lists;
  /// The cell ids of the whole grid, if --set restricted the plan to a subset of it.
  std::vector<std::string> full_plan_cell_ids;
  /// Plugin hashes by "KIND.NAME".
  Json plugins;
};

/// Parses the plan `file`. Throws InputError if it is corrupt or has a newer format version.
PlanRecord read_plan(const fs::path& file);

}  // namespace skelbench
