#include "parsers/manifest.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <map>
#include <set>
#include <span>
#include <unordered_map>

#include "base/text.hpp"
#include "parsers/frame_header.hpp"
#include "parsers/words.hpp"

namespace skelbench {
namespace {

using Column = std::pair<const char*, std::string ManifestRow::*>;
constexpr std::array<Column, 6> kColumns{{{"path", &ManifestRow::path},
                                          {"label", &ManifestRow::label},
                                          {"subject", &ManifestRow::subject},
                                          {"view", &ManifestRow::view},
                                          {"take", &ManifestRow::take},
                                          {"split", &ManifestRow::split}}};

/// Rewrites an integer in canonical form: a spreadsheet drops leading zeros, pandas adds ".0" to a
/// column with gaps, and NumPy writes 1.0e+00.
void normalize_integer(std::string& text) {
  if (boost::icontains(text, "e+")) {
    if (const std::optional<double> number = parse_number(text)) text = fmt::to_string(*number);
  }
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const bool is_integer =
      digits == text.size() || ((text[digits] == '.' || text[digits] == ',') &&
                                text.find_first_not_of('0', digits + 1) == std::string::npos);
  if (digits == 0 || !is_integer) return;
  text.resize(digits);
  text.erase(0, std::min(text.find_first_not_of('0'), digits - 1));
}

/// Returns whether `field` is a missing-value marker of R, pandas, SQL or a spreadsheet. "None" may
/// be a class name.
bool is_missing(std::string_view field) {
  static const std::set<std::string_view> markers{"",     "NA",  "N/A", "n/a",  "#N/A",
                                                  "<NA>", "NaN", "nan", "NULL", "null"};
  return markers.contains(field);
}

std::optional<int64_t> parse_frame_index(const CsvRow& row, size_t column, const char* name) {
  const std::string_view field = row.get_field(column);
  if (is_missing(field)) return std::nullopt;
  std::string text(field);
  // 1,000 and 1.000 may have a thousands separator.
  if (!text.ends_with(",000") && !text.ends_with(".000")) normalize_integer(text);
  std::string_view digits = text;
  if (const auto index = is_digits(text) ? consume_number<int64_t>(digits) : std::nullopt)
    return index;
  throw ParseError(row.line, "{} must be a frame index from 0, in digits alone, got {:?}", name,
                   field);
}

FrameRange parse_range(const CsvRow& row, size_t start_column, size_t end_column) {
  const FrameRange range{parse_frame_index(row, start_column, "start").value_or(0),
                         parse_frame_index(row, end_column, "end")};
  if (range.end && *range.end <= range.start) {
    throw ParseError(row.line, "end ({}) must be greater than start ({}), since it is exclusive",
                     *range.end, range.start);
  }
  return range;
}

/// Returns whether a column name denotes the start or end of a segment, such as start_frame or
/// offset_s.
bool is_segment_bound(const std::string& name) {
  static const std::set<std::string> bounds{"start", "end",        "begin",    "stop",
                                            "first", "last",       "from",     "to",
                                            "onset", "startframe", "endframe", "offset"},
      units{"frame", "frames", "index", "idx", "time", "t", "s", "sec", "seconds", "ms"};
  std::vector<std::string> words = split_words(name);
  std::erase_if(words, [](const std::string& word) { return units.contains(word); });
  return words.size() == 1 && bounds.contains(words[0]);
}

constexpr size_t kNoColumn = SIZE_MAX;

size_t find_column(const CsvRow& header, const char* name) {
  const auto has_name = [&](const std::string& field) { return boost::iequals(field, name); };
  if (std::ranges::count_if(header.fields, has_name) > 1)
    throw ParseError(header.line, "two columns are called {}", name);
  const auto found = std::ranges::find_if(header.fields, has_name);
  return found == header.fields.end() ? kNoColumn : found - header.fields.begin();
}

auto find_header(const std::vector<CsvRow>& rows) {
  return std::ranges::find_if(
      rows, [](const CsvRow& row) { return find_column(row, "path") != kNoColumn; });
}

/// Returns the names of the non-empty columns that are not in `used_columns`. Unless `has_range` is
/// set, throws ParseError if one is named like a segment's start or end.
std::vector<std::string> find_ignored_columns(const CsvRow& header, std::span<const CsvRow> rows,
                                              const std::set<size_t>& used_columns,
                                              bool has_range) {
  std::vector<std::string> names;
  for (size_t column = 0; column < header.fields.size(); ++column) {
    const auto is_empty = [&](const CsvRow& row) { return row.get_field(column).empty(); };
    if (used_columns.contains(column) || std::ranges::all_of(rows, is_empty)) continue;
    const std::string& name = header.fields[column];
    if (!has_range && is_segment_bound(name)) {
      throw ParseError(header.line,
                       "column {:?} would be ignored; to select frames, name the columns start and "
                       "end (frames from 0, end exclusive), or else remove it",
                       name);
    }
    names.push_back(name.empty() ? fmt::format("column {}", column + 1) : name);
  }
  return names;
}

void normalize_row(ManifestRow& row) {
  static const std::map<std::string, std::string> splits{
      {"", ""},         {"train", "train"},    {"training", "train"}, {"val", "val"},
      {"valid", "val"}, {"validation", "val"}, {"test", "test"},      {"testing", "test"}};
  if (row.path.empty()) throw ParseError(row.line, "the path is empty");
  std::ranges::replace(row.path, '\\', '/');
  if (row.path.starts_with("./")) row.path.erase(0, 2);
  for (std::string* field : {&row.label, &row.subject, &row.view, &row.take, &row.split}) {
    *field = is_missing(*field) ? "" : normalize_unicode(*field);
    normalize_integer(*field);
    if (field->starts_with('#') && (field->ends_with('!') || *field == "#NAME?"))
      throw ParseError(row.line, "{} is a spreadsheet error; correct that cell", *field);
  }
  const auto split = splits.find(boost::to_lower_copy(row.split));
  if (split == splits.end())
    throw ParseError(row.line, "the split must be train, val or test, got {:?}", row.split);
  row.split = split->second;
}

/// Rejects duplicate paths, inconsistent spellings, and takes with conflicting labels or subjects.
void check_consistency(const std::vector<ManifestRow>& rows) {
  std::unordered_map<std::string, const ManifestRow*> paths, takes;
  std::map<std::pair<const char*, std::string>, const ManifestRow*> spellings;
  for (const ManifestRow& row : rows) {
    if (const ManifestRow* first = paths.emplace(row.path, &row).first->second; first != &row) {
      throw ParseError(row.line, "{} is already on line {}; list each file only once", row.path,
                       first->line);
    }
    for (const auto& [name, field] : std::span(kColumns).subspan(1, 3)) {
      const ManifestRow& first =
          *spellings.emplace(std::pair(name, fold_case(row.*field)), &row).first->second;
      if (first.*field != row.*field) {
        throw ParseError(row.line,
                         "the {} {:?} differs only in letter case or width from {:?} on line {}",
                         name, row.*field, first.*field, first.line);
      }
    }
    const ManifestRow& first = *takes.emplace(row.take, &row).first->second;
    const auto is_conflict = [](const std::string& a, const std::string& b) {
      return !a.empty() && !b.empty() && a != b;
    };
    if (!row.take.empty() &&
        (is_conflict(first.label, row.label) || is_conflict(first.subject, row.subject))) {
      throw ParseError(row.line,
                       "the take {:?} has another label or subject on line {}; a take is a group "
                       "of clips recorded simultaneously, and each take needs a unique name",
                       row.take, first.line);
    }
  }
}

}  // namespace

Manifest parse_manifest(std::string_view text) {
  const std::vector<CsvRow> lines = parse_csv(text);
  const auto header = find_header(lines);
  if (header == lines.end()) {
    throw ParseError(1,
                     "expected a header with path and, optionally, label, subject, view, "
                     "take, split, start and end");
  }
  const std::span<const CsvRow> body(header + 1, lines.end());
  if (body.empty()) throw ParseError(header->line, "no clip follows the header");
  std::array<size_t, kColumns.size()> indices{};
  std::ranges::transform(kColumns, indices.begin(),
                         [&](const Column& column) { return find_column(*header, column.first); });
  const size_t start = find_column(*header, "start"), end = find_column(*header, "end");

  Manifest manifest;
  for (const CsvRow& line : body) {
    if (line.get_width() > header->fields.size()) {
      throw ParseError(
          line.line,
          "{} fields, but the header has {}; quote any field that contains the separator",
          line.fields.size(), header->fields.size());
    }
    ManifestRow& row = manifest.rows.emplace_back(ManifestRow{line.line});
    for (size_t column = 0; column < indices.size(); ++column)
      row.*kColumns[column].second = line.get_field(indices[column]);
    row.range = parse_range(line, start, end);
    normalize_row(row);
  }
  check_consistency(manifest.rows);
  std::set<size_t> used_columns(indices.begin(), indices.end());
  used_columns.insert({start, end});
  manifest.ignored_columns =
      find_ignored_columns(*header, body, used_columns, start != kNoColumn && end != kNoColumn);
  return manifest;
}

bool has_manifest_header(std::string_view text) {
  const std::vector<CsvRow> lines = parse_csv(text);
  const auto header = find_header(lines);
  return header != lines.end() && !has_axis_names(*header);
}

}  // namespace skelbench
