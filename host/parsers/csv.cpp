#include "parsers/csv.hpp"

#include <algorithm>
#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <utility>

namespace skelbench {
namespace {

/// Removes blanks and no-break spaces, which are common in pasted cells, from both ends.
std::string_view trim_field(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  text = trim_blanks(text);
  while (text.starts_with(kNoBreakSpace)) text = trim_blanks(text.substr(kNoBreakSpace.size()));
  while (text.ends_with(kNoBreakSpace))
    text = trim_blanks(text.substr(0, text.size() - kNoBreakSpace.size()));
  return text;
}

class CsvReader {
 public:
  explicit CsvReader(std::string_view text)
      : rest_(strip_byte_order_mark(text)), separator_(find_separator(text)) {}

  bool is_at_end() const { return rest_.empty(); }

  CsvRow read_row() {
    CsvRow result{line_};
    result.fields.reserve(previous_width_);
    do {
      result.fields.push_back(read_field());
    } while (consume(separator_));
    previous_width_ = result.fields.size();
    consume('\r');
    consume('\n');
    ++line_;
    return result;
  }

 private:
  bool consume(char character) {
    if (!rest_.starts_with(character)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string read_field() {
    while (separator_ != ' ' && consume(' ')) {
    }
    std::string text;
    while (consume('"')) {
      const size_t end = rest_.find('"');
      if (end == std::string_view::npos)
        throw ParseError(line_, "a quotation mark is never closed");
      text.append(rest_.substr(0, end));
      line_ += std::count(rest_.begin(), rest_.begin() + end, '\n');
      rest_.remove_prefix(end + 1);
      if (rest_.starts_with('"')) text += '"';
    }
    const auto* const end = std::ranges::find_if(rest_, [&](char character) {
      return character == separator_ || character == '\n' || character == '\r';
    });
    text.append(rest_.begin(), end);
    rest_ = {end, rest_.end()};
    if (std::ranges::any_of(text, [](char character) { return character <= 0; }) &&
        (text.contains('\0') || boost::locale::conv::utf_to_utf<char>(text) != text)) {
      throw ParseError(line_, "this is not UTF-8; save the file as \"CSV UTF-8\"");
    }
    if (const std::string_view trimmed = trim_field(text); trimmed.size() < text.size())
      text = std::string(trimmed);
    return text;
  }

  std::string_view rest_;
  char separator_;
  int64_t line_ = 1;
  size_t previous_width_ = 0;
};

}  // namespace

size_t CsvRow::get_width() const {
  size_t width = fields.size();
  while (width > 0 && fields[width - 1].empty()) --width;
  return width;
}

char find_separator(std::string_view text) {
  text = strip_byte_order_mark(text);
  if (text.starts_with("sep=") && text.size() > 4) return text[4];
  if (!text.contains(';') && !text.contains('\t')) return ',';
  std::array<int64_t, 256> counts{};
  bool in_quotes = false;
  for (const unsigned char character : text.substr(0, 1 << 16)) {
    in_quotes = in_quotes != (character == '"');
    counts[character] += in_quotes ? 0 : 1;
  }
  // A comma may be a decimal mark, or part of a name, so it is selected only if semicolons and tabs
  // are rare.
  const char candidate = counts[';'] >= counts['\t'] ? ';' : '\t';
  return counts[candidate] > 0 && 3 * counts[candidate] >= counts[','] ? candidate : ',';
}

std::vector<CsvRow> parse_csv(std::string_view text) {
  std::vector<CsvRow> rows;
  int64_t empty_row_count = 0;
  for (CsvReader reader(text); !reader.is_at_end();) {
    CsvRow row = reader.read_row();
    if (row.get_width() == 0) {
      empty_row_count += row.fields.size() > 1 ? 1 : 0;
      continue;
    }
    row.preceding_empty_rows = std::exchange(empty_row_count, 0);
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace skelbench
