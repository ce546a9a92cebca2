#include "report/table.hpp"

#include <fmt/ranges.h>

#include <numeric>
#include <ranges>
#include <span>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/statistics.hpp"

namespace skelbench {
namespace {

/// Formats one table entry, such as "64.2 ± 1.1 (n=2, 1 diverged) +3.0 [1.2, 4.8]".
std::string format_entry(const SeedScores& seed_scores, const CellScores& cell) {
  std::vector<std::string> counts;
  if (!seed_scores.values.empty()) counts.push_back(fmt::format("n={}", seed_scores.values.size()));
  for (const auto& [status, count] : seed_scores.missing_counts)
    counts.push_back(fmt::format("{} {}", count, status));
  if (seed_scores.values.empty())
    return counts.empty() ? "done" : fmt::to_string(fmt::join(counts, ", "));

  const Summary summary(seed_scores);
  const int decimal_places = summary.mean < 1000 ? 1 : 0;
  std::string text = fmt::format("{:.{}f}", summary.mean, decimal_places);
  if (summary.standard_deviation)
    text += fmt::format(" ± {:.{}f}", *summary.standard_deviation, decimal_places);
  text += fmt::format("{}{} ({})", cell.has_leaks ? "*" : "", cell.is_validation ? "v" : "",
                      fmt::join(counts, ", "));
  if (seed_scores.differences.empty()) return text;
  const Summary difference(seed_scores.differences);
  text += fmt::format(" {:+.{}f}", difference.mean, decimal_places);
  if (const std::optional<double> margin = difference.compute_confidence_margin())
    text += fmt::format(" [{0:.{2}f}, {1:.{2}f}]", difference.mean - *margin,
                        difference.mean + *margin, decimal_places);
  return text;
}

std::vector<std::string> get_footnotes(std::span<const CellScores> cells) {
  std::vector<std::string> notes;
  for (const auto& [flag, note] :
       {std::pair(&CellScores::is_synthetic, "Synthetic data: no evidence about real data."),
        std::pair(&CellScores::has_leaks,
                  "* Duplicates of test clips were kept in training, which inflates the score."),
        std::pair(&CellScores::is_validation,
                  "v Scored on a validation part of the training split.")}) {
    if (std::ranges::any_of(cells, flag)) notes.emplace_back(note);
  }
  return notes;
}

Json to_json_or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

ResultSet make_records(const Scores& scores, bool is_sorted) {
  ResultSet result_set{scores.axes};
  result_set.columns.insert(result_set.columns.end(), {"protocol", "metric", "mean", "std", "n",
                                                       "failed", "diverged", "unfinished", "note"});
  if (scores.has_baseline)
    result_set.columns.insert(result_set.columns.end(), {"difference", "pairs", "low", "high"});
  std::multimap<double, std::vector<Json>, std::greater<>> rows;
  for (const CellScores& cell : scores.cells) {
    for (auto [protocol, seed_scores] : cell.protocol_scores) {
      const size_t scored_count = seed_scores.values.size();
      const int failed_count = seed_scores.missing_counts[get_status_name(StageStatus::kFailed)];
      const int diverged_count =
          seed_scores.missing_counts[get_status_name(StageStatus::kDiverged)];
      const int missing_count =
          std::ranges::fold_left(seed_scores.missing_counts | std::views::values, 0, std::plus());
      std::vector<Json> row(cell.labels.begin(), cell.labels.end());
      row.insert(
          row.end(),
          {protocol, scores.metric, scored_count > 0 ? Json(Summary(seed_scores).mean) : Json(),
           scored_count > 0 ? to_json_or_null(Summary(seed_scores).standard_deviation) : Json(),
           scored_count, failed_count, diverged_count,
           missing_count - failed_count - diverged_count,
           fmt::to_string(fmt::join(get_footnotes(std::span(&cell, 1)), " "))});
      if (!seed_scores.differences.empty()) {
        const Summary difference(seed_scores.differences);
        row.insert(row.end(), {difference.mean, difference.count});
        if (const std::optional<double> margin = difference.compute_confidence_margin())
          row.insert(row.end(), {difference.mean - *margin, difference.mean + *margin});
      }
      row.resize(result_set.columns.size());
      rows.emplace(is_sorted ? get_sort_key(scores.metric, &seed_scores) : 0, std::move(row));
    }
  }
  for (auto& [order, row] : rows) result_set.rows.push_back(std::move(row));
  return result_set;
}

/// Assigns each distinct key an index, in order of first appearance.
struct KeyIndex {
  size_t operator()(const std::vector<std::string>& key) {
    const auto [entry, is_new] = indices.emplace(key, keys.size());
    if (is_new) keys.push_back(key);
    return entry->second;
  }

  std::map<std::vector<std::string>, size_t> indices;
  std::vector<std::vector<std::string>> keys;
};

/// Validates the axes in `pivot` and appends the rest of `axes`: the last one (the protocol) to the
/// columns, and the others to the rows.
void assign_remaining_axes(Pivot& pivot, const std::vector<std::string>& axes) {
  const std::vector<std::string> named_axes = pivot.list_named_axes();
  for (const std::string& axis : named_axes) {
    if (std::ranges::count(axes, axis) == 0)
      throw InputError("there is no axis \"{}\"{}", axis, format_suggestion(axis, axes));
    if (std::ranges::count(named_axes, axis) > 1)
      throw InputError("the axis {} is specified twice", axis);
  }
  for (const std::string& axis : axes) {
    if (std::ranges::count(named_axes, axis) == 0)
      (&axis == &axes.back() ? pivot.columns : pivot.rows).push_back(axis);
  }
}

/// The scores by row and column.
struct PivotGrid {
  struct Entry {
    const CellScores* cell = nullptr;
    const std::string* protocol = nullptr;
    const SeedScores* seed_scores = nullptr;
  };

  PivotGrid(const Scores& scores, const Pivot& pivot, const std::vector<std::string>& axes) {
    for (const CellScores& cell : scores.cells) {
      for (const auto& [protocol, seed_scores] : cell.protocol_scores) {
        const auto get_labels = [&](const std::vector<std::string>& header_axes) {
          std::vector<std::string> labels;
          for (const std::string& axis : header_axes) {
            const size_t index = std::ranges::find(axes, axis) - axes.begin();
            labels.push_back(index < cell.labels.size() ? cell.labels[index] : protocol);
          }
          return labels;
        };
        const size_t row = rows(get_labels(pivot.rows)),
                     column = columns(get_labels(pivot.columns));
        entries.resize(rows.keys.size());
        entries[row].resize(columns.keys.size());
        entries[row][column] = {&cell, &protocol, &seed_scores};
      }
    }
    for (auto& row : entries) row.resize(columns.keys.size());
  }

  KeyIndex rows, columns;
  std::vector<std::vector<Entry>> entries;
};

std::vector<size_t> sort_rows(const Scores& scores, const PivotGrid& grid,
                              const std::vector<std::string>& headings, const std::string& sort) {
  std::vector<size_t> order(grid.entries.size());
  std::iota(order.begin(), order.end(), 0);
  if (sort.empty()) return order;
  const size_t label_count = grid.rows.keys[0].size(),
               column = sort == scores.metric
                            ? label_count
                            : std::ranges::find(headings, sort) - headings.begin();
  if (column == headings.size())
    throw InputError("--sort: there is no column \"{}\"{}", sort,
                     format_suggestion(sort, headings));
  if (column >= label_count) {
    std::ranges::stable_sort(order, std::greater(), [&](size_t row) {
      return get_sort_key(scores.metric, grid.entries[row][column - label_count].seed_scores);
    });
    return order;
  }
  std::ranges::stable_sort(order, [&](size_t a, size_t b) {
    const std::string &first = grid.rows.keys[a][column], &second = grid.rows.keys[b][column];
    const std::optional<double> x = parse_number(first), y = parse_number(second);
    return x || y ? x.value_or(HUGE_VAL) < y.value_or(HUGE_VAL) : natural_less(first, second);
  });
  return order;
}

}  // namespace

size_t count_test_sets(const Scores& scores) {
  std::set<std::string_view> test_sets;
  for (const CellScores& cell : scores.cells) {
    for (const auto& [protocol, seed_scores] : cell.protocol_scores) {
      if (!seed_scores.values.empty()) test_sets.insert(cell.test_set);
    }
  }
  return test_sets.size();
}

Table make_table(const Scores& scores, Pivot pivot) {
  std::vector<std::string> axes = scores.axes;
  axes.emplace_back(std::ranges::count(axes, "protocol") == 0 ? "protocol" : "evaluation protocol");
  assign_remaining_axes(pivot, axes);
  const PivotGrid grid(scores, pivot, axes);
  Table table{{pivot.rows}, get_footnotes(scores.cells)};
  table.notes.insert(
      table.notes.begin(),
      scores.metric + ", mean ± standard deviation over n seeds." +
          (scores.has_baseline ? " The next column is the difference from the baseline, paired by "
                                 "seed, and its 95% confidence interval."
                               : ""));
  if (!scores.averaged_axes.empty())
    table.notes.push_back(fmt::format("Each seed's score is its mean over {}.",
                                      fmt::join(scores.averaged_axes, " and ")));
  if (scores.has_baseline)
    table.notes.emplace_back(
        "A difference is shown only if the cell and its baseline have the same labels on the other "
        "axes, the same protocol and at least one scored seed in common.");
  if (!scores.baseline_note.empty()) table.notes.push_back(scores.baseline_note);
  if (const size_t count = count_test_sets(scores); count > 1) {
    table.notes.push_back(fmt::format(
        "The cells were scored on {} different data sets or splits, and are ranked only within "
        "each.{}",
        count,
        scores.has_baseline ? " Differences between data sets or splits are shown only if "
                              "--baseline names a data.* or transfer.* setting."
                            : ""));
  }
  for (const auto& key : grid.columns.keys)
    table.result_set.columns.push_back(key.empty() ? scores.metric
                                                   : fmt::to_string(fmt::join(key, " / ")));

  // Scores are ranked within a column (or within the only row) if their protocol and ranking group
  // match.
  std::map<std::tuple<size_t, std::string_view, CellScores::RankingGroup>,
           std::multimap<double, std::pair<size_t, size_t>>>
      ranking_groups;
  for (const size_t row : sort_rows(scores, grid, table.result_set.columns, pivot.sort)) {
    auto& table_row =
        table.result_set.rows.emplace_back(grid.rows.keys[row].begin(), grid.rows.keys[row].end());
    for (const auto& [cell, protocol, seed_scores] : grid.entries[row]) {
      if (seed_scores != nullptr && !seed_scores->values.empty()) {
        ranking_groups[{grid.entries.size() > 1 ? table_row.size() : 0, *protocol,
                        cell->get_ranking_group()}]
            .emplace(get_sort_key(scores.metric, seed_scores),
                     std::pair(table.result_set.rows.size() - 1, table_row.size()));
      }
      table_row.emplace_back(seed_scores != nullptr ? format_entry(*seed_scores, *cell) : "-");
    }
  }
  for (const auto& [group, ranked_entries] : ranking_groups) {
    const double best = ranked_entries.rbegin()->first;
    for (const auto& [value, position] : ranked_entries) {
      if (value == best && best > ranked_entries.begin()->first)
        table.best_entries.insert(position);
    }
  }
  return table;
}

std::string render_scores(const Scores& scores, const Pivot& pivot, OutputFormat format) {
  if (format != OutputFormat::kCsv && format != OutputFormat::kJson)
    return render_table(make_table(scores, pivot), format);
  if (!pivot.sort.empty() && pivot.sort != scores.metric)
    throw InputError("CSV and JSON output support only --sort {}", scores.metric);
  return render_table(make_records(scores, !pivot.sort.empty()), format);
}

}  // namespace skelbench
