#include "report/figures.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "report/statistics.hpp"

namespace skelbench {
namespace {

constexpr double kWidth = 460;
constexpr size_t kMaxLabelCount = 20;

}  // namespace

Markup draw_effect_figure(const Scores& scores, size_t axis, const std::string& protocol) {
  constexpr double kLeft = 170, kRowHeight = 26;
  std::vector<std::string> labels;
  std::map<std::vector<std::string>, std::map<size_t, Summary>> series;
  std::vector<double> error_bar_limits;
  for (const CellScores& cell : scores.cells) {
    const auto seed_scores = cell.protocol_scores.find(protocol);
    if (seed_scores == cell.protocol_scores.end()) continue;
    const size_t row = std::ranges::find(labels, cell.labels[axis]) - labels.begin();
    if (row == labels.size()) labels.push_back(cell.labels[axis]);
    if (seed_scores->second.values.empty()) continue;
    std::vector<std::string> other_labels = cell.labels;
    other_labels.erase(other_labels.begin() + static_cast<ptrdiff_t>(axis));
    const Summary& summary = series[other_labels].emplace(row, seed_scores->second).first->second;
    for (const int sign : {-1, 1})
      error_bar_limits.push_back(summary.mean + sign * summary.standard_deviation.value_or(0));
  }
  if (labels.size() < 2 || error_bar_limits.empty()) return {};

  const bool has_legend = series.size() > 1 && series.size() <= 10, is_dense = series.size() > 10;
  const double bottom = 8 + kRowHeight * static_cast<double>(labels.size());
  const LinearScale x(error_bar_limits, kLeft, kWidth - 20);
  const auto get_row_y = [](size_t row) {
    return 8 + kRowHeight * (static_cast<double>(row) + 0.5);
  };
  Markup markup =
      x.draw_gridlines(false, 8, bottom) +
      draw_text({(kLeft + kWidth - 20) / 2, bottom + 25}, protocol + " " + scores.metric, "middle");
  for (size_t row = 0; row < labels.size(); ++row)
    markup += draw_text({kLeft - 10, get_row_y(row)}, truncate_text(labels[row], 26), "end");
  std::vector<std::string> series_names;
  for (const auto& [other_labels, summaries] : series) {
    const std::string color = get_palette_color(has_legend ? series_names.size() : 0);
    const double y_offset = has_legend ? 12 * (static_cast<double>(series_names.size()) /
                                                   static_cast<double>(series.size() - 1) -
                                               0.5)
                                       : 0;
    series_names.push_back(fmt::to_string(fmt::join(other_labels, ", ")));
    Points points;
    for (const auto& [row, summary] : summaries) {
      const double y = get_row_y(row) + y_offset,
                   error_bar = summary.standard_deviation.value_or(0);
      points.push_back({x(summary.mean), y});
      if (!is_dense)
        markup += draw_polyline(
            {{x(summary.mean - error_bar), y}, {x(summary.mean + error_bar), y}}, color, 1.5);
      markup += draw_circle(points.back(), is_dense ? 2 : 3.5, color,
                            fmt::format("{} {:.1f}", series_names.back(), summary.mean));
    }
    if (series.size() > 1) markup += draw_polyline(points, color, 1, is_dense ? 0.15 : 0.4);
  }
  if (!has_legend) series_names.clear();
  return make_svg(kWidth, bottom + 42 + 15 * static_cast<double>(series_names.size()),
                  markup + draw_legend({20, bottom + 46}, series_names, 66));
}

Markup draw_curve_figure(std::vector<std::string> names,
                         const std::vector<std::vector<CurvePoint>>& curves) {
  constexpr double kLeft = 55, kRight = kWidth - 15, kBottom = 220;
  // With a range of fewer than four epochs, the gridlines would be at fractional epochs.
  std::vector<double> steps{0, 4}, values;
  for (const CurvePoint& point : curves | std::views::join) {
    steps.push_back(point.step);
    values.insert(values.end(), {point.min, point.max});
  }
  const LinearScale x(steps, kLeft, kRight), y(values, kBottom, 10);
  Markup markup = x.draw_gridlines(false, 10, kBottom) + y.draw_gridlines(true, kLeft, kRight) +
                  draw_text({(kLeft + kRight) / 2, kBottom + 25}, "epoch", "middle");
  for (size_t i = 0; i < curves.size(); ++i) {
    Points mean_line, band_outline;
    for (const CurvePoint& point : curves[i]) {
      mean_line.push_back({x(point.step), y(point.mean)});
      band_outline.push_back({x(point.step), y(point.min)});
    }
    for (const CurvePoint& point : curves[i] | std::views::reverse)
      band_outline.push_back({x(point.step), y(point.max)});
    if (mean_line.empty()) {
      names[i].clear();
      continue;
    }
    markup += draw_polygon(band_outline, get_palette_color(i)) +
              draw_polyline(mean_line, get_palette_color(i), 1.6) +
              draw_circle(mean_line.back(), 2, get_palette_color(i), names[i]);
  }
  return make_svg(kWidth, kBottom + 42 + 15 * static_cast<double>(names.size()),
                  markup + draw_legend({20, kBottom + 46}, names, 66));
}

Markup draw_confusion_figure(const std::vector<std::string>& classes,
                             const ConfusionMatrix& confusion) {
  constexpr double kLeft = 145, kPlotSize = 300;
  const double cell_size = kPlotSize / static_cast<double>(classes.size());
  const auto get_coordinate = [&](int64_t index, double offset) {
    return (static_cast<double>(index) + offset) * cell_size;
  };
  const bool has_cell_labels = classes.size() <= kMaxLabelCount;
  Markup markup = make_element("rect", {{"x", kLeft},
                                        {"y", 5},
                                        {"width", kPlotSize},
                                        {"height", kPlotSize},
                                        {"fill", "white"},
                                        {"stroke", "#bbb"}});
  for (const auto& [true_class, row] : confusion) {
    double row_total = 0;
    for (const auto& [predicted, clip_count] : row) row_total += static_cast<double>(clip_count);
    for (const auto& [predicted, clip_count] : row) {
      const double fraction = static_cast<double>(clip_count) / row_total;
      markup +=
          make_element("rect",
                       {{"x", kLeft + get_coordinate(predicted, 0)},
                        {"y", 5 + get_coordinate(true_class, 0)},
                        {"width", cell_size},
                        {"height", cell_size},
                        {"fill", "#08519c"},
                        {"opacity", fraction}},
                       wrap_in_tag("title", fmt::format("{} as {}: {:.1f}%", classes.at(true_class),
                                                        classes.at(predicted), 100 * fraction)));
      if (has_cell_labels && fraction >= 0.005) {
        markup +=
            draw_text({kLeft + get_coordinate(predicted, 0.5), 5 + get_coordinate(true_class, 0.5)},
                      fmt::format("{:.0f}", 100 * fraction), "middle",
                      {{"fill", fraction > 0.55 ? "white" : "black"},
                       {"font-size", std::min(11.0, cell_size * 0.55)},
                       {"pointer-events", "none"}});
      }
    }
  }
  for (int64_t index = 0; index < std::ssize(classes);
       index += (std::ssize(classes) - 1) / kMaxLabelCount + 1) {
    markup += draw_text({kLeft - 5, 5 + get_coordinate(index, 0.5)},
                        fmt::format("{} ({})", truncate_text(classes[index], 18), index), "end");
    markup += draw_text({kLeft + get_coordinate(index, 0.5), kPlotSize + 15}, std::to_string(index),
                        "middle", {{"font-size", has_cell_labels ? 11.0 : 8.0}});
  }
  return make_svg(kWidth, kPlotSize + 42,
                  markup + draw_text({kLeft + kPlotSize / 2, kPlotSize + 31},
                                     "predicted, in % of the true class", "middle"));
}

Markup draw_scatter_figure(const Points& points, const std::vector<int64_t>& groups,
                           const std::vector<std::string>& names) {
  constexpr double kPlotSize = 310;
  const auto [left, right] = std::ranges::minmax(points | std::views::elements<0>);
  const auto [top, bottom] = std::ranges::minmax(points | std::views::elements<1>);
  const double scale = (kPlotSize - 14) / std::max({right - left, bottom - top, 1e-9});
  Markup markup;
  for (size_t i = 0; i < points.size(); ++i) {
    const int64_t group = groups.at(i);
    markup += draw_circle({kPlotSize / 2 + (points[i][0] - (left + right) / 2) * scale,
                           kPlotSize / 2 + (points[i][1] - (top + bottom) / 2) * scale},
                          2.6, group < 0 ? "#cccccc" : get_palette_color(group),
                          group < 0 ? "" : names.at(group));
  }
  return make_svg(kWidth, kPlotSize,
                  make_element("g", {{"opacity", 0.8}}, markup) +
                      (names.size() <= kMaxLabelCount ? draw_legend({kPlotSize + 14, 12}, names, 19)
                                                      : Markup()));
}

}  // namespace skelbench
