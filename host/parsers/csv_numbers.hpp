// Parses locale-formatted numbers: a decimal point or comma, and optional thousands separators.
#pragma once

#include <span>

#include "parsers/csv.hpp"

namespace skelbench {

/// Parses `field` as a number. Returns NaN for an empty field or a marker such as NA, and nullopt
/// for other text. `decimal_mark` applies only if the field is ambiguous, such as 1,234.
std::optional<double> parse_csv_number(std::string_view field, char decimal_mark = '.');

/// Returns whether the field is a number other than NaN.
bool has_number(std::string_view field);

/// Returns the values of `columns`, row by row. Throws ParseError for a non-numeric field, for
/// mixed decimal marks, and for a number such as 1,234 if no other field determines the decimal
/// mark.
std::vector<float> parse_csv_columns(std::span<const CsvRow> rows, std::span<const size_t> columns,
                                     char separator);

}  // namespace skelbench
