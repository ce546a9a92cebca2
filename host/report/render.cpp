#include "report/render.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>

#include "base/declaration.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace skelbench {
namespace {

using TextGrid = std::vector<std::vector<std::string>>;
using EscapeFunction = std::string (*)(const std::string&);

std::string replace_control_characters(const std::string& text) {
  std::string line = text;
  std::ranges::replace_if(line, [](unsigned char character) { return character < ' '; }, ' ');
  return line;
}

std::string escape_markdown(const std::string& text) {
  std::string result;
  for (const char character : replace_control_characters(text)) {
    if (std::string_view("\\`*_[]<>|&~$").contains(character)) result += '\\';
    result += character;
  }
  return result;
}

std::string escape_latex(const std::string& text) {
  static const std::map<char, std::string> commands{{'\\', "\\textbackslash{}"},
                                                    {'~', "\\textasciitilde{}"},
                                                    {'^', "\\textasciicircum{}"},
                                                    {'<', "\\textless{}"},
                                                    {'>', "\\textgreater{}"},
                                                    {'|', "\\textbar{}"},
                                                    {'[', "{[}"},
                                                    {'*', "{*}"}};
  std::string result;
  for (const char character : replace_control_characters(text)) {
    if (std::string_view("&%$#_{}").contains(character)) result += '\\';
    result += commands.contains(character) ? commands.at(character) : std::string(1, character);
  }
  return boost::replace_all_copy(result, "±", "$\\pm$");
}

std::string escape_csv(const std::string& text) {
  // Prevents formula injection: spreadsheets evaluate a field that starts with one of these
  // characters.
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
  std::string field = is_formula ? "'" + text : text;
  if (field.find_first_of(",\"\r\n") == std::string::npos) return field;
  return '"' + boost::replace_all_copy(field, "\"", "\"\"") + '"';
}

/// Returns the header row, followed by the data rows.
TextGrid escape_result_set(const ResultSet& result_set, EscapeFunction escape) {
  TextGrid grid(1);
  std::ranges::transform(result_set.columns, std::back_inserter(grid[0]), escape);
  for (const auto& row : result_set.rows) {
    auto& line = grid.emplace_back();
    for (const Json& value : row)
      line.push_back(value.is_null() ? "" : escape(format_value(value)));
  }
  return grid;
}

/// Pads each column of `grid` to a uniform width. Returns one string of dashes per column.
std::vector<std::string> align_columns(TextGrid& grid) {
  const auto get_width = [](const std::string& text) {
    return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
  };
  std::vector<std::string> separators;
  for (size_t column = 0; column < grid[0].size(); ++column) {
    int64_t column_width = 3;
    for (const auto& row : grid)
      column_width = std::max<int64_t>(column_width, get_width(row[column]));
    for (auto& row : grid) row[column].append(column_width - get_width(row[column]), ' ');
    separators.emplace_back(column_width, '-');
  }
  return separators;
}

std::string join_rows(const TextGrid& grid, const char* prefix, const char* separator,
                      const char* suffix) {
  std::string result;
  for (const auto& row : grid) {
    result +=
        boost::trim_right_copy(fmt::format("{}{}{}", prefix, fmt::join(row, separator), suffix)) +
        "\n";
  }
  return result;
}

std::string render_json(const ResultSet& result_set) {
  auto records = nlohmann::ordered_json::array();
  for (const auto& row : result_set.rows) {
    auto& record = records.emplace_back();
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string& name = result_set.columns[i];
      record[record.contains(name) ? fmt::format("{}:{}", name, i) : name] = row[i];
    }
  }
  return records.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

OutputFormat parse_output_format(const std::string& name) {
  const std::vector<std::string> names{"text", "markdown", "latex", "csv", "json"};
  const auto match = std::ranges::find(names, name);
  if (match == names.end())
    throw InputError("unknown format \"{}\"{}", name, format_suggestion(name, names));
  return static_cast<OutputFormat>(match - names.begin());
}

std::string render_table(const Table& table, OutputFormat format) {
  const auto& [result_set, notes, best_entries] = table;
  if (format == OutputFormat::kJson) return render_json(result_set);
  if (format == OutputFormat::kCsv)
    return join_rows(escape_result_set(result_set, escape_csv), "", ",", "");

  const EscapeFunction escape = format == OutputFormat::kLatex      ? escape_latex
                                : format == OutputFormat::kMarkdown ? escape_markdown
                                                                    : replace_control_characters;
  TextGrid grid = escape_result_set(result_set, escape);
  for (const auto& [row, column] : best_entries) {
    std::string& text = grid[row + 1][column];
    text = format == OutputFormat::kLatex      ? fmt::format("\\textbf{{{}}}", text)
           : format == OutputFormat::kMarkdown ? fmt::format("**{}**", text)
                                               : fmt::format("{} best", text);
  }
  const std::vector<std::string> separators = align_columns(grid);
  std::string result;
  if (format == OutputFormat::kLatex) {
    result = fmt::format(
        "\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
        std::string(separators.size(), 'l'), join_rows({grid[0]}, "", " & ", " \\\\"),
        join_rows({grid.begin() + 1, grid.end()}, "", " & ", " \\\\"));
  } else {
    grid.insert(grid.begin() + 1, separators);
    result = format == OutputFormat::kMarkdown ? join_rows(grid, "| ", " | ", " |")
                                               : join_rows(grid, "", "  ", "");
  }
  if (!notes.empty()) result += "\n";
  for (const std::string& note : notes) result += escape(note) + "\n";
  return result;
}

}  // namespace skelbench
