#pragma once

#include <set>

#include "store/database.hpp"

namespace skelbench {

enum class OutputFormat { kText, kMarkdown, kLatex, kCsv, kJson };

/// Parses `name`, the value of --format. Throws InputError for an unknown name.
OutputFormat parse_output_format(const std::string& name);

/// A result set with annotations for display.
struct Table {
  ResultSet result_set;
  /// Footnotes printed after the table, except in CSV and JSON.
  std::vector<std::string> notes;
  /// The (row, column) indices of the entries to highlight.
  std::set<std::pair<size_t, size_t>> best_entries;
};

/// Returns `table` as text in `format`, escaped as that format requires.
std::string render_table(const Table& table, OutputFormat format);
inline std::string render_table(ResultSet result_set, OutputFormat format) {
  return render_table(Table{std::move(result_set)}, format);
}

}  // namespace skelbench
