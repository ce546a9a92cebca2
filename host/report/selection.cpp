#include "report/selection.hpp"

#include <fmt/ranges.h>

#include <boost/algorithm/string/trim.hpp>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/baseline.hpp"
#include "report/statistics.hpp"

namespace skelbench {
namespace {

using Labels = std::vector<std::string>;

struct Condition {
  Condition(const std::string& text, const Labels& axes) {
    constexpr std::string_view kOperatorCharacters = "=!<>";
    size_t operator_index = text.find_first_of(kOperatorCharacters);
    // An axis name may itself contain operator characters.
    for (const std::string& axis : axes) {
      if (text.starts_with(axis) &&
          text.find_first_of(kOperatorCharacters, axis.size()) == axis.size())
        operator_index = axis.size();
    }
    if (operator_index == std::string::npos ||
        (text[operator_index] == '!' && text[operator_index + 1] != '='))
      throw InputError("expected KEY=VALUE, or the same with !=, <, <=, > or >=; got \"{}\"", text);
    key = boost::trim_copy(text.substr(0, operator_index));
    comparison = text.substr(
        operator_index, text[operator_index] != '=' && text[operator_index + 1] == '=' ? 2 : 1);
    value = boost::trim_copy(text.substr(operator_index + comparison.size()));
    if (comparison != "=" && comparison != "!=" && !parse_number(value))
      throw InputError("{}: the operator {} requires a numeric value", text, comparison);
  }

  bool matches(const std::string& label) const {
    const std::optional<double> label_number = parse_number(label),
                                value_number = parse_number(value);
    const bool is_equal =
        label_number && value_number ? label_number == value_number : label == value;
    if (comparison == "=" || comparison == "!=") return is_equal == (comparison == "=");
    return label_number && (is_equal ? comparison.size() == 2
                                     : (label_number < value_number) == (comparison[0] == '<'));
  }

  std::string key, comparison, value;
};

size_t find_axis_index(const char* option, const std::string& name, const Labels& axes) {
  const auto match = std::ranges::find(axes, name);
  if (match == axes.end())
    throw InputError("{}: there is no axis \"{}\"{}", option, name, format_suggestion(name, axes));
  return match - axes.begin();
}

void compare_with_baseline(Scores& scores, const ResultsDirectory& results,
                           const Labels& baseline) {
  std::vector<AxisLabelPredicate> labels;
  for (const std::string& text : baseline) {
    if (text == "first") continue;
    const Condition condition(text, scores.axes);
    const size_t axis = find_axis_index("--baseline", condition.key, scores.axes);
    if (condition.comparison != "=") throw InputError("--baseline {}: expected AXIS=LABEL", text);
    labels.emplace_back(axis, std::bind_front(&Condition::matches, condition));
  }
  labels.empty() ? compare_with_first(scores, results) : compare_with_matching_cell(scores, labels);
}

void apply_filter(Database& database, Scores& scores, const Condition& condition) {
  const bool is_axis = std::ranges::count(scores.axes, condition.key) > 0,
             is_protocol_filter = !is_axis && condition.key == "protocol",
             is_score_filter = !is_axis && condition.key == scores.metric;
  const Labels labels = is_protocol_filter || is_score_filter
                            ? Labels()
                            : read_labels(database, scores, condition.key);
  for (size_t i = 0; i < scores.cells.size(); ++i) {
    std::erase_if(scores.cells[i].protocol_scores, [&](const auto& entry) {
      const auto& [protocol, seed_scores] = entry;
      if (is_score_filter)
        return seed_scores.values.empty() ||
               !condition.matches(fmt::to_string(Summary(seed_scores).mean));
      return !condition.matches(is_protocol_filter ? protocol : labels[i]);
    });
  }
}

/// Returns the per-seed mean of `cells`. A seed is included only if it has a score in `cell_count`
/// cells.
CellScores average_cells(const std::vector<CellScores>& cells, size_t cell_count) {
  CellScores mean_cell = cells[0];
  mean_cell.protocol_scores.clear();
  mean_cell.row_ids.clear();
  std::map<std::string, std::map<int64_t, std::vector<double>>> values_by_seed;
  std::map<std::string, size_t> seed_counts;
  std::multiset<std::string_view> test_sets;
  for (const CellScores& cell : cells) {
    if (cell.is_validation != mean_cell.is_validation)
      throw InputError("--average would mix validation scores with test scores");
    std::ranges::copy(cell.row_ids, std::back_inserter(mean_cell.row_ids));
    test_sets.insert(cell.test_set);
    mean_cell.has_leaks |= cell.has_leaks;
    mean_cell.is_synthetic |= cell.is_synthetic;
    for (const auto& [protocol, seed_scores] : cell.protocol_scores) {
      size_t seed_count = seed_scores.values.size();
      for (const auto& [status, missing_count] : seed_scores.missing_counts)
        seed_count += missing_count;
      seed_counts[protocol] = std::max(seed_counts[protocol], seed_count);
      for (const auto& [seed, value] : seed_scores.values)
        values_by_seed[protocol][seed].push_back(value);
    }
  }
  mean_cell.test_set = fmt::to_string(fmt::join(test_sets, "\n"));
  for (const auto& [protocol, seed_count] : seed_counts) {
    SeedScores& seed_scores = mean_cell.protocol_scores[protocol];
    for (const auto& [seed, values] : values_by_seed[protocol]) {
      if (values.size() == cell_count) seed_scores.values[seed] = Summary(values).mean;
    }
    if (seed_count > seed_scores.values.size())
      seed_scores.missing_counts["incomplete"] =
          static_cast<int>(seed_count - seed_scores.values.size());
  }
  return mean_cell;
}

void average_axis(Scores& scores, const std::string& name) {
  const auto axis = static_cast<ptrdiff_t>(find_axis_index("--average", name, scores.axes));
  std::set<std::string> labels;
  std::map<Labels, size_t> group_indices;
  std::vector<std::vector<CellScores>> groups;
  for (CellScores& cell : std::exchange(scores.cells, {})) {
    if (cell.protocol_scores.empty()) continue;
    labels.insert(cell.labels[axis]);
    cell.labels.erase(cell.labels.begin() + axis);
    const auto [position, is_new] = group_indices.emplace(cell.labels, groups.size());
    (is_new ? groups.emplace_back() : groups[position->second]).push_back(std::move(cell));
  }
  for (const auto& group : groups) scores.cells.push_back(average_cells(group, labels.size()));
  scores.axes.erase(scores.axes.begin() + axis);
  scores.averaged_axes.push_back(name);
}

}  // namespace

Scores select_scores(Database& database, const ResultsDirectory& results,
                     const std::vector<std::string>& experiments, const Selection& selection,
                     const std::vector<std::string>& requested_axes) {
  Scores scores = read_scores(database, experiments, selection.metric, selection.include_all_plans);
  // Filters are applied after the baseline is selected, so that they can exclude the baseline cell
  // from the output. Filters that select the cells to average are applied first.
  std::vector<Condition> deferred_conditions;
  for (const std::string& text : selection.filters) {
    const Condition condition(text, scores.axes);
    const bool is_cell_filter = condition.key != scores.metric &&
                                (std::ranges::count(scores.axes, condition.key) == 0 ||
                                 std::ranges::count(selection.averaged_axes, condition.key) > 0);
    if (is_cell_filter && !selection.averaged_axes.empty()) {
      apply_filter(database, scores, condition);
    } else {
      deferred_conditions.push_back(condition);
    }
  }
  for (const std::string& axis : selection.averaged_axes) average_axis(scores, axis);
  if (!selection.baseline.empty()) compare_with_baseline(scores, results, selection.baseline);
  for (const std::string& key : requested_axes) {
    if (!key.ends_with("protocol")) add_axis(database, scores, key);
  }
  for (const Condition& condition : deferred_conditions) apply_filter(database, scores, condition);
  std::erase_if(scores.cells, [](const CellScores& cell) { return cell.protocol_scores.empty(); });

  return scores;
}

}  // namespace skelbench
