#include "parsers/frame_rows.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "parsers/csv_numbers.hpp"
#include "parsers/words.hpp"

namespace skelbench {
namespace {

constexpr int64_t kEmptyField = -1;

/// Orders numbers by value, so that 1 and 1.0 are equal, followed by strings in natural order.
struct SortKey {
  double number;
  std::string text;

  bool operator<(const SortKey& other) const {
    return number != other.number ? number < other.number : natural_less(text, other.text);
  }
};

/// An annotation (non-joint) column, such as frame numbers or person ids, with its distinct values
/// ranked.
struct RankedColumn {
  RankedColumn(std::span<const CsvRow> rows, size_t column) : index(column) {
    std::map<SortKey, std::vector<size_t>> rows_by_key;
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::string_view field = rows[row].get_field(column);
      const std::optional<double> number = parse_csv_number(field);
      if (!number) {
        rows_by_key[{INFINITY, fold_case(field)}].push_back(row);
      } else if (!std::isnan(*number)) {
        rows_by_key[{*number}].push_back(row);
      }
    }
    ranks.assign(rows.size(), kEmptyField);
    for (const auto& [key, row_indices] : rows_by_key) {
      for (const size_t row : row_indices) ranks[row] = std::ssize(numbers);
      numbers.push_back(key.number);
      repeated_value_count += row_indices.size() > 1 ? 1 : 0;
    }
  }

  size_t index;
  /// For each row, an index into `numbers`, or kEmptyField.
  std::vector<int64_t> ranks;
  /// The distinct values, ascending; infinite for strings.
  std::vector<double> numbers;
  size_t repeated_value_count = 0;
};

class RowAssigner {
 public:
  RowAssigner(const CsvRow& header, std::span<const CsvRow> rows, const FrameColumns& columns)
      : header_(header), rows_(rows), columns_(columns) {}

  RowAssignment assign(const FrameRange& range) {
    find_person_column();
    const std::vector<int64_t> frame_indices = find_frame_indices();
    const int64_t end = range.resolve_end(std::ranges::max(frame_indices) + 1);
    std::map<int64_t, int> persons, frames;
    std::map<std::pair<int64_t, int64_t>, size_t> row_by_person_and_frame;
    for (size_t row = 0; row < rows_.size(); ++row) {
      if (!has_values(row)) continue;
      if (frame_column_ && frame_indices[row] == kEmptyField)
        reject_empty_field(row, frame_column_->index);
      if (frame_indices[row] < range.start || frame_indices[row] >= end) continue;
      const int64_t person = person_column_ ? person_column_->ranks[row] : 0;
      if (person_column_ && person == kEmptyField) reject_empty_field(row, person_column_->index);
      const auto [entry, is_new] =
          row_by_person_and_frame.try_emplace({person, frame_indices[row]}, row);
      if (frame_column_ && !is_new) reject_repeated_frame(row, entry->second, frame_column_->index);
      persons[person] = frames[frame_indices[row]] = 0;
    }
    RowAssignment result;
    for (auto& [rank, index] : persons) index = result.person_count++;
    for (auto& [frame_index, index] : frames) index = result.frame_count++;
    for (const auto& [key, row] : row_by_person_and_frame)
      result.entries.push_back({row, persons[key.first], frames[key.second]});
    check_labels(result);
    return result;
  }

 private:
  bool has_values(size_t row) const {
    return std::ranges::any_of(
        columns_.values, [&](size_t column) { return has_number(rows_[row].get_field(column)); });
  }

  std::vector<RankedColumn> rank_columns(ColumnRole role) const {
    std::vector<RankedColumn> ranked;
    if (const auto found = columns_.annotations.find(role); found != columns_.annotations.end()) {
      for (const size_t column : found->second) ranked.emplace_back(rows_, column);
    }
    return ranked;
  }

  /// Returns the column of this `role` with the most distinct values, if it has at least
  /// `min_count`.
  std::optional<RankedColumn> find_column(ColumnRole role, size_t min_count) const {
    std::vector<RankedColumn> ranked = rank_columns(role);
    const auto best = std::ranges::max_element(
        ranked, {}, [](const RankedColumn& column) { return column.numbers.size(); });
    if (best == ranked.end() || best->numbers.size() < min_count) return std::nullopt;
    return std::move(*best);
  }

  void find_person_column() {
    person_column_ = find_column(ColumnRole::kPerson, 2);
    for (RankedColumn& column : rank_columns(ColumnRole::kId)) {
      if (!person_column_ && column.numbers.size() > 1 && column.repeated_value_count > 0)
        person_column_ = std::move(column);
    }
  }

  /// Returns each row's zero-based frame index in the recording.
  std::vector<int64_t> find_frame_indices() {
    // Without a person column, a constant column such as frame_count is not a frame number column.
    frame_column_ = find_column(ColumnRole::kFrame, person_column_ ? 1 : 2);
    if (frame_column_) return get_frame_offsets(*frame_column_);
    std::optional<RankedColumn> time_column = find_column(ColumnRole::kTime, 2);
    if (!time_column) time_column = find_column(ColumnRole::kIndex, 2);
    if (person_column_) {
      if (!time_column || time_column->repeated_value_count == 0) {
        throw ParseError(header_.line,
                         "column {:?} has {} person ids, but no column shows which rows are "
                         "simultaneous; add a frame column",
                         header_.fields[person_column_->index], person_column_->numbers.size());
      }
      return frame_column_.emplace(std::move(*time_column)).ranks;
    }
    if (time_column && time_column->repeated_value_count == time_column->numbers.size()) {
      throw ParseError(header_.line,
                       "every value of column {:?} repeats, so the rows may be of several persons; "
                       "add a frame column, and a person column if there are several persons",
                       header_.fields[time_column->index]);
    }
    // A row of empty fields is a frame without a detected person.
    std::vector<int64_t> frame_indices;
    int64_t frame_index = -1;
    for (const CsvRow& row : rows_)
      frame_indices.push_back(frame_index += 1 + row.preceding_empty_rows);
    return frame_indices;
  }

  /// Returns frame numbers relative to the first, which preserves gaps, or ranks if the numbers are
  /// not integers.
  static std::vector<int64_t> get_frame_offsets(const RankedColumn& frame) {
    constexpr double kMaxExactInteger = 1e15;
    const bool has_integers = std::ranges::all_of(frame.numbers, [](double number) {
      return std::abs(number) < kMaxExactInteger && number == std::trunc(number);
    });
    std::vector<int64_t> offsets = frame.ranks;
    for (int64_t& offset : offsets) {
      if (has_integers && offset != kEmptyField)
        offset = static_cast<int64_t>(frame.numbers[offset] - frame.numbers[0]);
    }
    return offsets;
  }

  void check_labels(const RowAssignment& assignment) const {
    for (const RankedColumn& label : rank_columns(ColumnRole::kLabel)) {
      std::optional<size_t> first;
      for (const RowAssignment::Entry& entry : assignment.entries) {
        if (label.ranks[entry.row] == kEmptyField) continue;
        if (!first) first = entry.row;
        if (label.ranks[entry.row] == label.ranks[*first]) continue;
        throw ParseError(rows_[entry.row].line,
                         "column {:?} changes from {:?} on line {} to {:?}, but a clip has one "
                         "value; split the file, or select frames with a manifest's start and end",
                         header_.fields[label.index], rows_[*first].get_field(label.index),
                         rows_[*first].line, rows_[entry.row].get_field(label.index));
      }
    }
  }

  [[noreturn]] void reject_empty_field(size_t row, size_t column) const {
    throw ParseError(rows_[row].line, "column {:?} is empty in a row that has joints; fill it in",
                     header_.fields[column]);
  }

  [[noreturn]] void reject_repeated_frame(size_t row, size_t first_row, size_t column) const {
    throw ParseError(rows_[row].line, "{} {} is already on line {}{}", header_.fields[column],
                     rows_[row].get_field(column), rows_[first_row].line,
                     person_column_
                         ? " for the same person; remove one of the rows"
                         : "; if the file has several persons, add a person column with their ids; "
                           "if it has several recordings, split it into one file per recording");
  }

  const CsvRow& header_;
  std::span<const CsvRow> rows_;
  const FrameColumns& columns_;
  std::optional<RankedColumn> person_column_, frame_column_;
};

}  // namespace

RowAssignment assign_rows(const CsvRow& header, std::span<const CsvRow> rows,
                          const FrameColumns& columns, const FrameRange& range) {
  return RowAssigner(header, rows, columns).assign(range);
}

}  // namespace skelbench
