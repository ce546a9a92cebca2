// SVG primitives for the figures. They use no style sheet, so each figure is a self-contained file.
#pragma once

#include <array>

#include "report/markup.hpp"

namespace skelbench {

using Point = std::array<double, 2>;
using Points = std::vector<Point>;

/// Returns the CSS color for `index`. The first seven are the colorblind-safe Okabe-Ito palette.
std::string get_palette_color(size_t index);

/// Truncates UTF-8 `text` to `max_length` characters, and appends an ellipsis if it was longer.
std::string truncate_text(const std::string& text, size_t max_length);

Markup draw_text(Point position, const std::string& text, const char* anchor = "start",
                 std::vector<Attribute> attributes = {});
Markup draw_polyline(const Points& points, const std::string& stroke, double width = 1,
                     double opacity = 1);
Markup draw_polygon(const Points& points, const std::string& fill);
/// Draws a filled circle, with a tooltip unless `tooltip` is empty.
Markup draw_circle(Point position, double radius, const std::string& fill,
                   const std::string& tooltip);
/// Draws `names[i]` with palette color i, truncated to `max_length` characters. Entries are 15
/// units apart, from `top_left` downward; empty names are skipped.
Markup draw_legend(Point top_left, const std::vector<std::string>& names, size_t max_length);
Markup make_svg(double width, double height, const Markup& content);

/// Maps data values linearly to coordinates along one axis of a chart.
class LinearScale {
 public:
  /// Maps the range of `values`, rounded outward to tick values, to [`from`, `to`].
  LinearScale(const std::vector<double>& values, double from, double to);

  double operator()(double value) const {
    return from_ + (value - low_) / (high_ - low_) * (to_ - from_);
  }
  /// Draws gridlines with tick labels. Each line spans [`start`, `end`] on the other axis.
  Markup draw_gridlines(bool horizontal, double start, double end) const;

 private:
  double low_, high_, tick_step_, from_, to_;
};

}  // namespace skelbench
