// Utilities shared by the parsers. Each parser takes untrusted input, and either returns a result
// or throws ParseError. Size fields are validated before they are used to allocate memory.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.hpp"

namespace skelbench {

/// The maximum number of values in one clip: 256 MiB of floats.
inline constexpr int64_t kMaxClipValues = int64_t{1} << 26;

class ParseError : public InputError {
 public:
  /// `line` is 0 if no line number applies, as in a binary file.
  template <class... Arguments>
  ParseError(int64_t line, fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : InputError(format, std::forward<Arguments>(arguments)...), line_(line) {}

  int64_t line() const { return line_; }

 private:
  int64_t line_;
};

/// Calls `parse`, and rethrows a ParseError as an InputError with the prefix "FILE:LINE: ".
template <class Parse>
decltype(auto) with_file_context(const std::string& file, const Parse& parse) {
  try {
    return parse();
  } catch (const ParseError& error) {
    throw InputError("{}{}: {}", file, error.line() > 0 ? fmt::format(":{}", error.line()) : "",
                     error.what());
  }
}

/// `values` has the shape [persons, frames, joints, channels].
struct ClipValues {
  int persons = 1, frames = 0;
  std::vector<float> values;
};

inline bool is_blank(char character) {
  return character == ' ' || character == '\t' || character == '\r';
}

inline std::string_view trim_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string_view strip_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// Parses a number, which may be NaN, and removes it and any leading blanks from the front of
/// `text`.
template <class Number>
std::optional<Number> consume_number(std::string_view& text) {
  const char* start = text.begin();
  while (start != text.end() && (is_blank(*start) || *start == '+')) ++start;
  // Floats are parsed as double, so that 1E-50 rounds to 0 instead of being out of range.
  std::conditional_t<std::is_floating_point_v<Number>, double, Number> value{};
  const auto [end, error] = std::from_chars(start, text.end(), value);
  if (error != std::errc() || (end != text.end() && !is_blank(*end) && *end != ','))
    return std::nullopt;
  text = {end, text.end()};
  return static_cast<Number>(value);
}

/// Iterates over the non-blank lines of a text, skipping a byte-order mark. Accepts LF, CRLF and
/// CR.
class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(strip_byte_order_mark(text)) {
    if (rest_.starts_with('\0'))
      throw ParseError(1, "the file starts with NUL bytes; copy it again");
  }

  std::optional<std::string_view> next() {
    while (!rest_.empty() || !before_line_feed_.empty()) {
      if (before_line_feed_.empty()) before_line_feed_ = consume_until(rest_, '\n');
      const std::string_view line = trim_blanks(consume_until(before_line_feed_, '\r'));
      ++line_number_;
      if (!line.empty()) return line;
    }
    return std::nullopt;
  }

  /// Returns the one-based number of the line last returned by next().
  int64_t line_number() const { return line_number_; }

 private:
  static std::string_view consume_until(std::string_view& text, char terminator) {
    const std::string_view prefix = text.substr(0, text.find(terminator));
    text.remove_prefix(std::min(prefix.size() + 1, text.size()));
    return prefix;
  }

  std::string_view rest_, before_line_feed_;
  int64_t line_number_ = 0;
};

}  // namespace skelbench
