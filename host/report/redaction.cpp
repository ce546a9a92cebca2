#include "report/redaction.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace skelbench {
namespace {

/// Returns whether a word in `text` starts with "/", "~/" or "./". "w/o" and "a / b" do not match.
bool contains_rooted_path(const std::string& text) {
  for (size_t index = 0; index + 1 < text.size(); ++index) {
    if (text[index] == '/' && text[index + 1] != ' ' &&
        (index == 0 || std::string_view(" =:([{,\"'~.").contains(text[index - 1])))
      return true;
  }
  return false;
}

}  // namespace

PrivateDataOptions PrivateDataOptions::parse(const std::vector<std::string>& names) {
  PrivateDataOptions private_data;
  const std::map<std::string, bool*> flags{{"skeletons", &private_data.skeletons},
                                           {"paths", &private_data.paths},
                                           {"host", &private_data.host},
                                           {"messages", &private_data.messages}};
  for (const std::string& list : names) {
    for (const std::string& name : split(list, ',')) {
      if (!flags.contains(name))
        throw InputError("--include cannot be \"{}\"{}", name,
                         format_suggestion(name, get_keys(flags)));
      *flags.at(name) = true;
    }
  }
  return private_data;
}

std::string PathRedactor::get_alias(const std::string& path) {
  return fmt::format("(path {})",
                     alias_numbers_.emplace(path, alias_numbers_.size() + 1).first->second);
}

const std::vector<std::string>& PathRedactor::get_path_keys(int64_t cell) {
  const auto [entry, is_new] = path_keys_.try_emplace(cell);
  if (is_new) {
    for (const auto& row :
         database_
             .execute("SELECT key FROM cell_params WHERE cell = ? AND instr(value, '/')", {cell})
             .rows)
      entry->second.push_back(row[0]);
  }
  return entry->second;
}

std::string PathRedactor::redact_value(const std::string& value) {
  return enabled_ && value.find_first_of("/\\") != std::string::npos ? get_alias(value) : value;
}

std::string PathRedactor::redact_label(int64_t cell, const std::string& axis,
                                       const std::string& label) {
  if (!enabled_) return label;
  // The label shows the path setting `key` if `axis` is that setting or its parent, as with the
  // axis data.split and the label list(test=FILE).
  const auto label_shows_setting = [&](const std::string& key) {
    return key == axis ||
           (key.starts_with(axis + ".") && label.contains(key.substr(key.rfind('.') + 1) + "="));
  };
  return contains_rooted_path(label) ||
                 std::ranges::any_of(get_path_keys(cell), label_shows_setting)
             ? get_alias(label)
             : label;
}

Scores PathRedactor::redact_labels(Scores scores) {
  for (CellScores& cell : scores.cells) {
    for (size_t axis = 0; axis < scores.axes.size(); ++axis)
      cell.labels[axis] = redact_label(cell.row_ids[0], scores.axes[axis], cell.labels[axis]);
  }
  return scores;
}

}  // namespace skelbench
