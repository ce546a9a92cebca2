// Assigns a role to each column of a clip CSV, based on its header.
#pragma once

#include <map>
#include <span>

#include "parsers/csv.hpp"

namespace skelbench {

/// If a column name matches several roles, such as frame_id, the last enumerator takes precedence.
enum class ColumnRole {
  kValue,
  kIndex,
  /// A row number if it never repeats, otherwise a person id.
  kId,
  kFrame,
  kPerson,
  /// A timestamp, or the file name of the frame's image.
  kTime,
  /// A property of the whole clip, such as its class, so the column must be constant.
  kLabel,
};

struct FrameColumns {
  /// The value columns: by joint and then channel if `channels` is known, else in file order.
  std::vector<size_t> values;
  /// The indices of all other recognized columns, such as frame numbers and person ids, by role.
  std::map<ColumnRole, std::vector<size_t>> annotations;
  /// The numbers of values and of coordinates per joint; 0 if the header names no axes.
  int channels = 0, dimensions = 0;
  /// The names in the header: one for each joint, or for each value column if `channels` is 0.
  std::vector<std::string> names;
};

/// Returns whether the row names an x column and a y column.
bool has_axis_names(const CsvRow& row);

/// Returns `header` with its repeated bare axis names (x, y, x, y) prefixed by the joint names in
/// `upper`, the row above it.
CsvRow merge_header_rows(const CsvRow& upper, CsvRow header);

/// Assigns a role to each column of `header`, ignoring unrecognized text columns. Throws ParseError
/// for an unrecognized numeric column, and for a joint with a missing channel.
FrameColumns assign_columns(const CsvRow& header, std::span<const CsvRow> rows);

}  // namespace skelbench
