#include "parsers/frame_header.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "parsers/csv_numbers.hpp"
#include "parsers/words.hpp"

namespace skelbench {
namespace {

using Words = std::vector<std::string>;

/// Bounds the search for the joint and the channel in a column's name.
constexpr size_t kMaxNameWords = 32, kMaxChannelWords = 3;

ColumnRole get_role(const Words& words) {
  using enum ColumnRole;
  static const std::map<std::string, ColumnRole> roles = [] {
    std::map<std::string, ColumnRole> by_word;
    const auto add_role = [&](ColumnRole role, std::string_view list) {
      for (const std::string& word : split_words(list)) by_word[word] = role;
    };
    add_role(kIndex, "index no nr num number count row name");
    add_role(kId, "id idx");
    add_role(kFrame, "frame frames framenumber frameid");
    add_role(kPerson, "person personid track trackid tracking body skeleton player individual");
    add_role(kTime, "t time timestamp stamp s sec seconds ms millis image img filename");
    add_role(kLabel, "label class action activity gesture exercise category subject");
    return by_word;
  }();
  ColumnRole role = kIndex;
  for (const std::string& word : words) {
    const auto known = roles.find(word);
    if (known == roles.end()) return kValue;
    role = std::max(role, known->second);
  }
  return role;
}

class ColumnAssigner {
 public:
  ColumnAssigner(const CsvRow& header, std::span<const CsvRow> rows)
      : header_(header), rows_(rows), words_(header.get_width()) {}

  FrameColumns assign() && {
    std::vector<size_t> candidates;
    for (size_t column = 0; column < words_.size(); ++column) {
      Words& words = words_[column] = split_words(header_.fields[column]);
      // pandas writes its index without a name, and reads it back as "Unnamed: 0".
      if (!words.empty() && words[0] == "unnamed") words.clear();
      const ColumnRole role =
          words.empty() && has_fractions(column) ? ColumnRole::kValue : get_role(words);
      (role == ColumnRole::kValue ? candidates : result_.annotations[role]).push_back(column);
    }
    if (has_axis_names(header_)) {
      group_by_joint(candidates);
    } else {
      std::erase_if(candidates, [&](size_t column) { return is_text(column); });
      for (const size_t column : candidates) result_.names.push_back(header_.fields[column]);
      result_.values = std::move(candidates);
    }
    return std::move(result_);
  }

 private:
  /// The columns of one channel. `by_joint` maps the words of a joint's name to its columns, one
  /// per person.
  struct Channel {
    std::string name;
    std::map<Words, std::vector<size_t>> by_joint;
    std::vector<size_t> columns;
  };

  bool has_numbers(size_t column) const {
    return std::ranges::any_of(
        rows_, [&](const CsvRow& row) { return has_number(row.get_field(column)); });
  }

  bool has_fractions(size_t column) const {
    return std::ranges::any_of(rows_, [&](const CsvRow& row) {
      return std::abs(std::fmod(parse_csv_number(row.get_field(column)).value_or(0), 1)) > 0;
    });
  }

  bool is_text(size_t column) const {
    return !has_numbers(column) && std::ranges::any_of(rows_, [&](const CsvRow& row) {
      return !parse_csv_number(row.get_field(column));
    });
  }

  [[noreturn]] void reject_column(size_t column) const {
    throw ParseError(header_.line,
                     "column {} ({:?}) has numbers, but is neither a channel that every joint has "
                     "nor a frame, time, person or label column; rename or remove it",
                     column + 1, header_.fields[column]);
  }

  /// Removes from `words_` the words that all `x_columns` share, such as a unit, since they do not
  /// identify a joint.
  void remove_common_words(const std::vector<size_t>& x_columns) {
    std::set<std::string> common_words(words_[x_columns[0]].begin(), words_[x_columns[0]].end());
    common_words.erase("x");
    for (const size_t column : x_columns)
      std::erase_if(common_words,
                    [&](const auto& word) { return !std::ranges::contains(words_[column], word); });
    for (Words& words : words_)
      std::erase_if(words, [&](const auto& word) { return common_words.contains(word); });
  }

  /// Splits a column's name into (channel, joint). The channel is the shortest run of words whose
  /// removal leaves one of `joints`.
  std::optional<std::pair<std::string, Words>> split_name(size_t column,
                                                          const std::set<Words>& joints) const {
    const Words& words = words_[column];
    if (words.size() > kMaxNameWords) return std::nullopt;
    for (size_t size = 1; size <= std::min(kMaxChannelWords, words.size()); ++size) {
      for (size_t end = words.size(); end >= size; --end) {
        Words joint = words;
        joint.erase(joint.begin() + (end - size), joint.begin() + end);
        if (!joints.contains(joint)) continue;
        return std::pair(fmt::to_string(fmt::join(std::span(words).subspan(end - size, size), "_")),
                         std::move(joint));
      }
    }
    return std::nullopt;
  }

  /// Returns the channels in the order x, y, z, then the scores in header order, with a channel
  /// named "presence" last.
  std::vector<Channel> find_channels(const std::vector<size_t>& candidates,
                                     const std::vector<Words>& joints) const {
    const std::set<Words> known(joints.begin(), joints.end());
    std::map<std::string, Channel> by_name{{"x", {"x"}}, {"y", {"y"}}};
    for (const size_t column : candidates) {
      if (const auto parts = split_name(column, known)) {
        Channel& channel = by_name[parts->first];
        channel.name = parts->first;
        channel.by_joint[parts->second].push_back(column);
        channel.columns.push_back(column);
      } else if (has_numbers(column)) {
        reject_column(column);
      }
    }
    if (!by_name.contains("z") && by_name.contains("depth")) by_name["depth"].name = "z";
    std::vector<Channel> channels;
    for (auto& [key, channel] : by_name) {
      const auto& columns = channel.columns;
      if (is_axis(channel) ||
          std::ranges::any_of(columns, [&](size_t column) { return has_numbers(column); }) ||
          (columns.size() == joints.size() &&
           std::ranges::none_of(columns, [&](size_t column) { return is_text(column); })))
        channels.push_back(std::move(channel));
    }
    std::ranges::sort(channels, {}, [](const Channel& channel) {
      return is_axis(channel) ? std::pair<int, size_t>(0, channel.name[0])
                              : std::pair(channel.name == "presence" ? 2 : 1, channel.columns[0]);
    });
    return channels;
  }

  static bool is_axis(const Channel& channel) {
    return channel.name == "x" || channel.name == "y" || channel.name == "z";
  }

  static Words remove_x(Words words) {
    words.erase(std::find(words.rbegin(), words.rend(), "x").base() - 1);
    return words;
  }

  void group_by_joint(const std::vector<size_t>& candidates) {
    std::vector<size_t> x_columns;
    for (const size_t column : candidates) {
      if (!std::ranges::contains(words_[column], "x")) continue;
      x_columns.push_back(column);
      result_.names.push_back(fmt::to_string(fmt::join(remove_x(words_[column]), "_")));
    }
    if (x_columns.size() < 2) {
      throw ParseError(header_.line,
                       "the header has the x column of one joint only; expected a row for each "
                       "frame, with columns for every joint");
    }
    remove_common_words(x_columns);
    std::vector<Words> joints;
    joints.reserve(x_columns.size());
    for (const size_t column : x_columns) joints.push_back(remove_x(words_[column]));

    const std::vector<Channel> channels = find_channels(candidates, joints);
    std::map<Words, size_t> occurrences;
    for (size_t index = 0; index < joints.size(); ++index) {
      const size_t occurrence = occurrences[joints[index]]++;
      for (const Channel& channel : channels) {
        const auto found = channel.by_joint.find(joints[index]);
        if (found != channel.by_joint.end() && occurrence < found->second.size()) {
          result_.values.push_back(found->second[occurrence]);
        } else if (is_axis(channel)) {
          throw ParseError(header_.line, "column {} ({:?}) has no matching {} column",
                           x_columns[index] + 1, header_.fields[x_columns[index]], channel.name);
        } else {
          reject_column(channel.columns[0]);
        }
      }
    }
    for (const Channel& channel : channels) {
      for (const auto& [joint, columns] : channel.by_joint) {
        if (columns.size() > occurrences[joint]) reject_column(columns.back());
      }
    }
    result_.channels = static_cast<int>(channels.size());
    result_.dimensions = static_cast<int>(std::ranges::count_if(channels, is_axis));
  }

  const CsvRow& header_;
  std::span<const CsvRow> rows_;
  std::vector<Words> words_;
  FrameColumns result_;
};

}  // namespace

bool has_axis_names(const CsvRow& row) {
  const auto find_axis = [&](std::string_view axis) {
    return std::ranges::find_if(row.fields, [&](const std::string& field) {
      return std::ranges::contains(split_words(field), axis);
    });
  };
  const auto x_column = find_axis("x");
  if (x_column == row.fields.end()) return false;
  const auto y_column = find_axis("y");
  return y_column != row.fields.end() && y_column != x_column;
}

CsvRow merge_header_rows(const CsvRow& upper, CsvRow header) {
  const auto is_bare_x = [](const std::string& field) { return field == "x" || field == "X"; };
  if (std::ranges::count_if(header.fields, is_bare_x) < 2 || upper.get_width() < 2) return header;
  std::string_view joint;
  for (size_t column = 0; column < header.fields.size(); ++column) {
    // A spreadsheet saves the value of merged cells in the first cell only.
    if (!upper.get_field(column).empty()) joint = upper.get_field(column);
    std::string& field = header.fields[column];
    if (field.empty()) {
      field = upper.get_field(column);
    } else if (get_role(split_words(field)) == ColumnRole::kValue) {
      field = fmt::format("{} {}", joint, field);
    }
  }
  return header;
}

FrameColumns assign_columns(const CsvRow& header, std::span<const CsvRow> rows) {
  return ColumnAssigner(header, rows).assign();
}

}  // namespace skelbench
