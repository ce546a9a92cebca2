#include "parsers/frame_csv.hpp"

#include <algorithm>
#include <cmath>

#include "parsers/csv_numbers.hpp"
#include "parsers/frame_rows.hpp"

namespace skelbench {
namespace {

int64_t count_numbers(const CsvRow& row) {
  return std::ranges::count_if(row.fields, [](const std::string& field) {
    return !field.empty() && parse_csv_number(field).has_value();
  });
}

/// Returns whether the row has more text than numbers, or is the 0, 1, 2... that pandas writes for
/// unnamed columns.
bool is_header_or_title(const CsvRow& row) {
  const std::vector<std::string>& fields = row.fields;
  const size_t first = fields[0] == "0" ? 0 : 1;
  bool is_index_sequence = row.line == 1 && fields.size() > 3;
  for (size_t i = first; i < fields.size() && is_index_sequence; ++i)
    is_index_sequence = fields[i] == std::to_string(i - first);
  return is_index_sequence ||
         2 * count_numbers(row) < std::ssize(fields) - std::ranges::count(fields, "");
}

/// Removes the titles and the header from the front of `rows`. Returns the header, which has no
/// fields if there is none.
CsvRow consume_header(std::span<const CsvRow>& rows) {
  // Searches for the row with axis names. A title row above it may also contain a number ("fps,30")
  // or the words x and y.
  for (size_t index = 0; index < rows.size(); ++index) {
    if (count_numbers(rows[index]) > 1 && !is_header_or_title(rows[index])) break;
    if (!has_axis_names(rows[index])) continue;
    if (index + 1 < rows.size() && count_numbers(rows[index + 1]) == 0 &&
        has_axis_names(rows[index + 1]))
      continue;
    CsvRow header = index > 0 ? merge_header_rows(rows[index - 1], rows[index]) : rows[index];
    rows = rows.subspan(index + 1);
    const bool has_units_row = !rows.empty() && count_numbers(rows[0]) == 0 &&
                               2 * rows[0].get_width() > header.get_width();
    if (has_units_row) rows = rows.subspan(1);
    return header;
  }
  const auto data = std::ranges::find_if_not(rows, is_header_or_title);
  if (data == rows.end() && !rows.empty() && (rows.size() > 1 || rows[0].get_width() == 1)) {
    throw ParseError(rows.back().line,
                     "expected numbers separated by commas, semicolons or tabs, got {:?}",
                     rows.back().fields[0].substr(0, 40));
  }
  const bool has_header = data != rows.begin() && data[-1].get_width() > 1;
  CsvRow header = has_header ? data[-1] : CsvRow{};
  rows = {data, rows.end()};
  return header;
}

/// Returns the column count of a file without a header. An empty last field is treated as a
/// trailing separator, unless an earlier column is empty in every row (blank confidence scores, for
/// example).
size_t count_headerless_columns(std::span<const CsvRow> rows) {
  const CsvRow& widest = *std::ranges::max_element(rows, {}, &CsvRow::get_width);
  const size_t width = widest.get_width();
  for (size_t column = 0; column < width && widest.fields.size() > width; ++column) {
    if (std::ranges::all_of(rows, [&](const CsvRow& row) { return row.get_field(column).empty(); }))
      return width + 1;
  }
  return width;
}

FrameColumns assign_headerless_columns(std::span<const CsvRow> rows, size_t width) {
  double expected = parse_csv_number(rows[0].fields[0]) == 1 ? 1 : 0;
  const bool has_row_numbers = rows.size() > 2 && std::ranges::all_of(rows, [&](const CsvRow& row) {
                                 return parse_csv_number(row.fields[0]) == expected++;
                               });
  FrameColumns columns;
  for (size_t column = has_row_numbers ? 1 : 0; column < width; ++column)
    columns.values.push_back(column);
  return columns;
}

void check_widths(std::span<const CsvRow> rows, size_t width, size_t first_value_column) {
  for (const CsvRow& row : rows) {
    // A frame without a detected person may contain only its frame number.
    if (row.get_width() <= first_value_column) continue;
    if (row.fields.size() < width || row.get_width() > width)
      throw ParseError(row.line, "expected {} fields, got {}", width, row.fields.size());
  }
}

/// Rejects an axis that is empty in every row, which would mark every joint as missing.
void check_coordinates(const FrameTable& table, const CsvRow& header, const FrameColumns& columns) {
  for (int axis = 0; axis < table.dimensions && !table.values.empty(); ++axis) {
    size_t index = axis;
    while (index < table.values.size() && std::isnan(table.values[index])) index += table.channels;
    if (index >= table.values.size()) {
      throw ParseError(
          header.line,
          "column {:?} is empty, as are all other {} columns; fill them in or remove them",
          header.fields[columns.values[axis]], "xyz"[axis]);
    }
  }
}

void check_value_count(int64_t row_count, int64_t width) {
  if (row_count > kMaxClipValues / width) {
    throw ParseError(0, "{} rows of {} values exceed the maximum of {} values per clip", row_count,
                     width, kMaxClipValues);
  }
}

}  // namespace

FrameTable parse_frame_csv(std::string_view text, const FrameRange& range) {
  const std::vector<CsvRow> all_rows = parse_csv(text);
  std::span<const CsvRow> rows = all_rows;
  const CsvRow header = consume_header(rows);
  if (rows.empty()) return {};
  const size_t width = header.fields.empty() ? count_headerless_columns(rows) : header.get_width();
  check_value_count(std::ssize(rows), static_cast<int64_t>(width));
  FrameColumns columns =
      header.fields.empty() ? assign_headerless_columns(rows, width) : assign_columns(header, rows);
  if (columns.values.empty())
    throw ParseError(rows[0].line, "no column has the coordinates of a joint");
  check_widths(rows, width, std::ranges::min(columns.values));
  const std::vector<float> values = parse_csv_columns(rows, columns.values, find_separator(text));
  const RowAssignment assignment = assign_rows(header, rows, columns, range);

  FrameTable table{{assignment.person_count, assignment.frame_count},
                   std::ssize(columns.values),
                   columns.channels,
                   columns.dimensions,
                   std::move(columns.names)};
  check_value_count(int64_t{table.persons} * table.frames, table.width);
  table.values.assign(table.width * table.persons * table.frames, NAN);
  for (const auto& [row, person, frame] : assignment.entries) {
    std::copy_n(&values[row * table.width], table.width,
                &table.values[(int64_t{person} * table.frames + frame) * table.width]);
  }
  check_coordinates(table, header, columns);
  return table;
}

}  // namespace skelbench
