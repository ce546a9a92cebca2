// Reports are shared, so by default they omit the data and anything that identifies the user or the
// host.
#pragma once

#include <set>

#include "store/scores.hpp"

namespace skelbench {

/// The kinds of private information that a report includes; all are omitted by default.
struct PrivateDataOptions {
  /// Parses `names`, the values of --include. Throws InputError for an unknown name.
  static PrivateDataOptions parse(const std::vector<std::string>& names);

  bool skeletons = false, paths = false, host = false, messages = false;
};

/// Replaces each distinct path with "(path N)", unless paths are disclosed.
class PathRedactor {
 public:
  PathRedactor(Database& database, const PrivateDataOptions& private_data)
      : database_(database), enabled_(!private_data.paths) {}

  /// Returns an alias if `value`, a resolved setting or a provenance value, contains a directory
  /// separator. Otherwise returns `value`.
  std::string redact_value(const std::string& value);

  /// Returns an alias if `label` contains a path, which may be relative; otherwise returns `label`.
  /// `cell` is an id in the table cell_rows.
  std::string redact_label(int64_t cell, const std::string& axis, const std::string& label);

  Scores redact_labels(Scores scores);

 private:
  std::string get_alias(const std::string& path);
  const std::vector<std::string>& get_path_keys(int64_t cell);

  Database& database_;
  bool enabled_;
  std::map<std::string, size_t> alias_numbers_;
  std::map<int64_t, std::vector<std::string>> path_keys_;
};

}  // namespace skelbench
