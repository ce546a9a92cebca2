// Maps each row of a clip CSV to a person index and a frame index.
#pragma once

#include "parsers/frame_header.hpp"
#include "parsers/frame_range.hpp"

namespace skelbench {

struct RowAssignment {
  struct Entry {
    size_t row;
    int person, frame;
  };
  int person_count = 0, frame_count = 0;
  std::vector<Entry> entries;
};

/// Assigns the rows in `range` that have values. Persons are sorted by id, and frames by number.
/// Throws ParseError if two rows have the same person and frame, or if a label column is not
/// constant.
RowAssignment assign_rows(const CsvRow& header, std::span<const CsvRow> rows,
                          const FrameColumns& columns, const FrameRange& range);

}  // namespace skelbench
