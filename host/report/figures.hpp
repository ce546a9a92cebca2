#pragma once

#include <map>

#include "report/drawing.hpp"
#include "store/scores.hpp"

namespace skelbench {

/// Plots each cell's mean and standard deviation against its label on `axis`. Lines connect cells
/// that differ only on that axis.
Markup draw_effect_figure(const Scores& scores, size_t axis, const std::string& protocol);

/// The minimum, mean and maximum of a metric at one step, over a cell's seeds.
struct CurvePoint {
  double step, min, mean, max;
};
/// Draws a mean line and a min-max band for each of `curves`, labelled with `names`. At least one
/// curve must have a point.
Markup draw_curve_figure(std::vector<std::string> names,
                         const std::vector<std::vector<CurvePoint>>& curves);

/// Clip counts by true and predicted class.
using ConfusionMatrix = std::map<int64_t, std::map<int64_t, int64_t>>;
Markup draw_confusion_figure(const std::vector<std::string>& classes,
                             const ConfusionMatrix& confusion);

/// Draws a scatter plot of `points`, colored by `groups`. Each entry of `groups` is an index into
/// `names`, or -1 for no group.
Markup draw_scatter_figure(const Points& points, const std::vector<int64_t>& groups,
                           const std::vector<std::string>& names);

}  // namespace skelbench
