#include "parsers/pku_text.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/text.hpp"

namespace skelbench {

std::vector<float> parse_pku_recording(std::string_view text) {
  std::vector<float> values;
  LineReader lines(text);
  while (std::optional<std::string_view> line = lines.next()) {
    int64_t count = 0;
    for (; const std::optional<float> value = consume_number<float>(*line); ++count)
      values.push_back(*value);
    if (!line->empty())
      throw ParseError(lines.line_number(), "expected a number, got {:?}",
                       trim_blanks(*line).substr(0, 20));
    if (count != kPkuFrameSize)
      throw ParseError(lines.line_number(), "expected {} numbers, got {}", kPkuFrameSize, count);
  }
  return values;
}

std::vector<PkuAction> parse_pku_labels(std::string_view text) {
  constexpr int kClassCount = 51;
  std::vector<PkuAction> actions;
  LineReader lines(text);
  while (const std::optional<std::string_view> line = lines.next()) {
    std::array<int, 3> fields{};
    std::string_view rest = *line;
    for (int& field : fields) {
      field = consume_number<int>(rest).value_or(-1);
      rest = trim_blanks(rest);
      if (field < 0 || !rest.starts_with(',')) {
        throw ParseError(lines.line_number(), "expected class,start,end,confidence, got {:?}",
                         line->substr(0, 40));
      }
      rest.remove_prefix(1);
    }
    const auto [label, start, end] = fields;
    if (label < 1 || label > kClassCount)
      throw ParseError(lines.line_number(), "the class must be from 1 to {}, got {}", kClassCount,
                       label);
    actions.push_back({label - 1, std::max(1, std::min(start, end)), std::max({1, start, end})});
  }
  std::ranges::stable_sort(actions, {}, &PkuAction::first_frame);
  return actions;
}

std::array<std::vector<std::string>, 2> parse_pku_split(std::string_view text) {
  std::array<std::vector<std::string>, 2> subsets;
  std::vector<std::string>* subset = nullptr;
  LineReader lines(text);
  while (std::optional<std::string_view> line = lines.next()) {
    if (const size_t colon = line->find(':'); colon != std::string_view::npos) {
      subset = &subsets[boost::istarts_with(*line, "train") ? 0 : 1];
      line->remove_prefix(colon + 1);
    }
    if (subset == nullptr) throw ParseError(lines.line_number(), "expected \"Training videos:\"");
    for (const std::string& name : split(*line, ',')) {
      if (!trim_blanks(name).empty()) subset->emplace_back(trim_blanks(name));
    }
  }
  if (subsets[0].empty() || subsets[1].empty())
    throw ParseError(lines.line_number(), "expected both training and validation videos");
  return subsets;
}

}  // namespace skelbench
