#include "base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <ranges>

#include "base/error.hpp"

namespace skelbench {
namespace {

/// Returns the case-insensitive Levenshtein distance.
size_t compute_edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char character : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool is_match =
          std::tolower(character) == std::tolower(static_cast<unsigned char>(b[j]));
      const size_t distance = std::min({diagonal + (is_match ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = std::exchange(row[j + 1], distance);
    }
  }
  return row.back();
}

}  // namespace

std::string validate_name(std::string name) {
  if (name.empty() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") != std::string::npos)
    throw InputError("the name \"{}\" must be lower-case letters, digits and underscores", name);
  return name;
}

std::string format_version(unsigned version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

std::string format_suggestion(std::string_view name, const std::vector<std::string>& candidates) {
  if (candidates.empty()) return "; there are none";
  // Longer names are not compared, because the edit distance takes quadratic time.
  constexpr size_t kMaxComparedLength = 100;
  if (name.size() <= kMaxComparedLength) {
    const std::string& nearest = *std::ranges::min_element(
        candidates, {},
        [&](const std::string& candidate) { return compute_edit_distance(name, candidate); });
    if (compute_edit_distance(name, nearest) <= std::max<size_t>(2, name.size() / 3))
      return fmt::format("; did you mean \"{}\"?", nearest);
  }
  constexpr size_t kMaxListedNames = 24;
  const size_t listed_count = std::min(candidates.size(), kMaxListedNames);
  return fmt::format("; expected one of: {}{}",
                     fmt::join(candidates.begin(), candidates.begin() + listed_count, ", "),
                     listed_count < candidates.size() ? ", ..." : "");
}

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::vector<std::string> split(std::string_view text, char separator) {
  if (text.empty()) return {""};
  return text | std::views::split(separator) | std::ranges::to<std::vector<std::string>>();
}

bool natural_less(const std::string& a, const std::string& b) {
  return strverscmp(a.c_str(), b.c_str()) < 0;
}

std::string format_duration(double seconds) {
  const long total_seconds = std::lround(seconds);
  if (total_seconds < 60) return fmt::format("{}s", total_seconds);
  if (total_seconds < 3600) return fmt::format("{}m{:02}s", total_seconds / 60, total_seconds % 60);
  return fmt::format("{}h{:02}m", total_seconds / 3600, total_seconds / 60 % 60);
}

std::string format_bytes(size_t bytes) {
  const auto size = static_cast<double>(bytes);
  if (size < 1e6) return fmt::format("{:.0f} kB", size / 1e3);
  return size < 1e9 ? fmt::format("{:.1f} MB", size / 1e6) : fmt::format("{:.1f} GB", size / 1e9);
}

std::string quote_shell_argument(const std::string& text) {
  const auto is_shell_safe = [](unsigned char character) {
    return std::isalnum(character) != 0 || std::string_view("_-./:=+,").contains(character);
  };
  if (!text.empty() && std::ranges::all_of(text, is_shell_safe)) return text;
  return "'" + boost::replace_all_copy(text, "'", R"('\'')") + "'";
}

std::string format_count(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace skelbench
