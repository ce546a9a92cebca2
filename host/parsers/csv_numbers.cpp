#include "parsers/csv_numbers.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <set>

#include "parsers/words.hpp"

namespace skelbench {
namespace {

constexpr size_t kMaxQuotedLength = 40;

char get_other_mark(char mark) { return mark == '.' ? ',' : '.'; }

std::optional<double> parse_plain_number(std::string_view text) {
  const std::optional<double> value = consume_number<double>(text);
  return text.empty() ? value : std::nullopt;
}

/// Returns whether `text` is an integer with `separator` between groups of three digits.
bool has_digit_grouping(std::string_view text, char separator) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const size_t first_group_size = text.find(separator);
  if (first_group_size > 3 || text.starts_with('0') || !is_digits(text.substr(0, first_group_size)))
    return false;
  for (text.remove_prefix(first_group_size); !text.empty(); text.remove_prefix(4)) {
    if (text.size() < 4 || text[0] != separator || !is_digits(text.substr(1, 3))) return false;
  }
  return true;
}

/// Returns the decimal mark that `field` implies; 0 if it has no mark, or is ambiguous like 1,234.
char get_decimal_mark(std::string_view field) {
  const auto last = std::find_if(field.rbegin(), field.rend(), [](char character) {
    return character == '.' || character == ',';
  });
  if (last == field.rend()) return 0;
  const char mark = *last;
  if (std::find(last + 1, field.rend(), mark) != field.rend()) return get_other_mark(mark);
  return has_digit_grouping(field, mark) ? '\0' : mark;
}

/// Returns the decimal mark of the first number that implies one.
char find_decimal_mark(std::span<const CsvRow> rows, std::span<const size_t> columns,
                       char separator) {
  const CsvRow* ambiguous_row = nullptr;
  std::string_view ambiguous_field;
  bool has_integer = false;
  for (const CsvRow& row : rows) {
    for (const size_t column : columns) {
      const std::string_view field = row.get_field(column);
      if (!has_number(field)) continue;
      if (const char mark = get_decimal_mark(field)) return mark;
      if (field.find_first_of(".,") == std::string_view::npos) {
        has_integer = has_integer || parse_csv_number(field) != 0;
      } else if (ambiguous_row == nullptr ||
                 (field.contains(',') && !ambiguous_field.contains(','))) {
        ambiguous_row = &row;
        ambiguous_field = field;
      }
    }
  }
  const char mark = ambiguous_field.contains(',') ? ',' : '.';
  // In a file with integers, 1,234 may be an integer too, as may 1.234 if `separator` is a
  // semicolon.
  if (ambiguous_row != nullptr && has_integer && (mark == ',' || separator == ';')) {
    throw ParseError(ambiguous_row->line,
                     "{:?} is ambiguous: no other number shows whether {:?} is a decimal mark or a "
                     "thousands separator; save the file with decimal points, commas between "
                     "fields and no thousands separators",
                     ambiguous_field, mark);
  }
  return mark;
}

}  // namespace

std::optional<double> parse_csv_number(std::string_view field, char decimal_mark) {
  static const std::set<std::string> kMissingMarkers{"",     "na",   "n/a", "#n/a",
                                                     "<na>", "none", "null"};
  if (field.empty()) return NAN;
  if (decimal_mark == '.') {
    if (const std::optional<double> value = parse_plain_number(field)) return value;
  }
  std::string text(field);
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte > 127; })) {
    boost::replace_all(text, "\u2212", "-");
    for (const char* space : {"\u00a0", "\u202f", "\u2019"}) boost::replace_all(text, space, " ");
  }
  if (const char field_mark = get_decimal_mark(text)) decimal_mark = field_mark;
  const size_t integer_size = std::min(text.find(decimal_mark), text.size());
  for (const char separator : {get_other_mark(decimal_mark), ' ', '\''}) {
    if (has_digit_grouping(std::string_view(text).substr(0, integer_size), separator) &&
        text.find(separator, integer_size) == std::string::npos) {
      std::erase(text, separator);
      break;
    }
  }
  if (decimal_mark == ',' && text.contains('.')) return std::nullopt;
  std::ranges::replace(text, decimal_mark, '.');
  if (const std::optional<double> value = parse_plain_number(text)) return value;
  return kMissingMarkers.contains(boost::to_lower_copy(text)) ? std::optional<double>(NAN)
                                                              : std::nullopt;
}

bool has_number(std::string_view field) {
  return !std::isnan(parse_csv_number(field).value_or(NAN));
}

std::vector<float> parse_csv_columns(std::span<const CsvRow> rows, std::span<const size_t> columns,
                                     char separator) {
  const char decimal_mark = find_decimal_mark(rows, columns, separator);
  const char other_mark = get_other_mark(decimal_mark);
  std::vector<float> values;
  values.reserve(rows.size() * columns.size());
  for (const CsvRow& row : rows) {
    for (const size_t column : columns) {
      const std::string_view field = row.get_field(column);
      if (const auto plain = decimal_mark == '.' ? parse_plain_number(field) : std::nullopt) {
        values.push_back(static_cast<float>(*plain));
        continue;
      }
      const std::optional<double> value = parse_csv_number(field, decimal_mark);
      if (!value) {
        throw ParseError(row.line, "expected a number in column {}, got {:?}", column + 1,
                         field.substr(0, kMaxQuotedLength));
      }
      if (get_decimal_mark(field) == other_mark) {
        throw ParseError(row.line,
                         "{:?} in column {} does not use the decimal mark {:?} of the numbers "
                         "before it; export the file again with one number format",
                         field.substr(0, kMaxQuotedLength), column + 1, decimal_mark);
      }
      values.push_back(static_cast<float>(*value));
    }
  }
  return values;
}

}  // namespace skelbench
