#pragma once

#include <string>

#include "parsers/lines.hpp"

namespace skelbench {

struct CsvRow {
  int64_t line;
  /// The field values, without quotes or surrounding whitespace.
  std::vector<std::string> fields;
  /// The number of skipped rows directly before this one that contained only separators.
  int64_t preceding_empty_rows = 0;

  /// Returns the field at `column`, or an empty string if `column` is past the end of the row.
  std::string_view get_field(size_t column) const {
    return column < fields.size() ? std::string_view(fields[column]) : std::string_view();
  }
  /// Returns the number of fields, excluding trailing empty ones.
  size_t get_width() const;
};

/// Detects the separator: a comma, a semicolon, a tab, or the character after a leading "sep=".
char find_separator(std::string_view text);

/// Parses UTF-8 CSV, as exported by spreadsheets. Empty rows are skipped.
std::vector<CsvRow> parse_csv(std::string_view text);

}  // namespace skelbench
