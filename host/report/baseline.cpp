#include "report/baseline.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/error.hpp"
#include "store/plan_record.hpp"

namespace skelbench {
namespace {

using Labels = std::vector<std::string>;

/// Stores in `cell` its per-seed score differences from `baseline`. Does nothing if only one of
/// them has validation scores, or if their test sets differ and `across_test_sets` is false.
void add_differences(CellScores& cell, const CellScores& baseline, bool across_test_sets) {
  if (&cell == &baseline || cell.is_validation != baseline.is_validation ||
      (cell.test_set != baseline.test_set && !across_test_sets))
    return;
  for (const auto& [protocol, baseline_scores] : baseline.protocol_scores) {
    const auto cell_scores = cell.protocol_scores.find(protocol);
    if (cell_scores == cell.protocol_scores.end()) continue;
    for (const auto& [seed, value] : cell_scores->second.values) {
      if (baseline_scores.values.contains(seed))
        cell_scores->second.differences.push_back(value - baseline_scores.values.at(seed));
    }
  }
}

/// Returns the index of the first ablated axis, or 0, for a plan that does not record `ablate`. In
/// the order of `cells`, a matrix varies its last axis fastest and an ablation varies its first
/// axis fastest. A single ablated axis is recognizable only by the label "baseline".
size_t infer_first_ablated_axis(const std::vector<CellRecord>& cells) {
  if (cells.size() < 2) return 0;
  const Labels& first_labels = cells[0].labels;
  const auto find_changed_axis = [&](size_t cell) -> size_t {
    return std::ranges::mismatch(first_labels, cells[cell].labels).in1 - first_labels.begin();
  };
  const size_t axis = find_changed_axis(1);
  if (axis < first_labels.size() && first_labels[axis] == "baseline") return axis;
  for (size_t cell = 2; cell < cells.size() && find_changed_axis(cell) >= axis; ++cell) {
    if (find_changed_axis(cell) > axis) return axis;
  }
  return 0;
}

/// Returns the axes of the `matrix` section, which precede the axes of `ablate` in `plan`. Returns
/// no axes if `plan` has no `ablate` section.
Labels get_ablated_matrix_axes(const PlanRecord& plan) {
  Labels axes = plan.axes;
  if (!plan.ablated_axes) {
    axes.resize(infer_first_ablated_axis(plan.cells));
  } else if (plan.ablated_axes->empty()) {
    axes.clear();
  } else {
    axes.erase(std::ranges::find(axes, plan.ablated_axes->front()), axes.end());
  }
  return axes;
}

}  // namespace

void compare_with_matching_cell(Scores& scores, const std::vector<AxisLabelPredicate>& labels) {
  const auto get_other_labels = [&](const CellScores& cell) {
    Labels other_labels = cell.labels;
    for (const AxisLabelPredicate& label : labels) other_labels[label.axis].clear();
    return other_labels;
  };
  std::map<Labels, const CellScores*> baselines;
  for (const CellScores& cell : scores.cells) {
    if (std::ranges::all_of(labels, [&](const AxisLabelPredicate& label) {
          return label.matches(cell.labels[label.axis]);
        }))
      baselines[get_other_labels(cell)] = &cell;
  }
  if (baselines.empty()) throw InputError("--baseline: no cell has the given axis labels");

  const auto is_data_axis = [&](const AxisLabelPredicate& label) {
    const std::string& axis = scores.axes[label.axis];
    const std::string section = axis.substr(0, axis.find('.'));
    return section == "data" || section == "transfer";
  };
  const bool has_data_axis = std::ranges::any_of(labels, is_data_axis);
  scores.has_baseline = true;
  for (CellScores& cell : scores.cells) {
    if (const auto baseline = baselines.find(get_other_labels(cell)); baseline != baselines.end())
      add_differences(cell, *baseline->second, has_data_axis);
  }
}

void compare_with_first(Scores& scores, const ResultsDirectory& results) {
  std::set<size_t> shared_axes;
  if (scores.axes.size() > 1) {
    Labels axis_names;
    for (const std::string& plan : scores.plan_names) {
      for (const std::string& axis :
           get_ablated_matrix_axes(read_plan(results.get_plans_directory() / (plan + ".json")))) {
        const size_t index = std::ranges::find(scores.axes, axis) - scores.axes.begin();
        if (index < scores.axes.size() && shared_axes.insert(index).second)
          axis_names.push_back(axis);
      }
    }
    scores.baseline_note =
        axis_names.empty() ? "The baseline of every cell is the first cell."
                           : fmt::format("A cell's baseline is the first cell with the same {}.",
                                         fmt::join(axis_names, " and "));
  }
  scores.has_baseline = true;
  std::map<Labels, const CellScores*> baselines;
  for (CellScores& cell : scores.cells) {
    Labels shared_labels;
    for (const size_t axis : shared_axes) shared_labels.push_back(cell.labels[axis]);
    add_differences(cell, *baselines.emplace(shared_labels, &cell).first->second,
                    /*across_test_sets=*/false);
  }
}

}  // namespace skelbench
